package main

import (
	"fmt"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func (b *bench) readingGoals() {
	b.table("reading", "stock", "stock, tuned", "pooled", "ours", "goal", "reached")
	oursAlone := func(figure string) []string { return []string{"", "", "", figure} }
	b.cpuGoal("read: CPU per 1 KB message", job{reads: true, rows: medium.times(0.4)}, 0.5, stock, tuned)

	b.goal("read: 20 ms round trip", "6 times tuned", func() outcome {
		figures, r := b.each(job{reads: true, rows: medium.times(0.4), queue: distant, stopAfter: 10 * time.Second}, rate, stock, tuned, pooled, binary)
		times := r[3].perSecond() / r[1].perSecond()
		return outcome{figures, fmt.Sprintf("%.1f times", times), times >= 6}
	})

	// A message costs its delete, and its share of a receive of 32.
	const requestsToRead = 1 + 1.0/32
	b.goal("read: cap of 2000 requests/s", "95% of 1,939/s, 5% refused", func() outcome {
		figures, r := b.each(job{reads: true, rows: medium.times(0.35), queue: byRequest, stopAfter: 15 * time.Second}, rateAndRefusals, stock, tuned, pooled, binary)
		share := r[3].perSecond() * requestsToRead / queueCap
		return outcome{figures, percent(share), share >= 0.95 && r[3].refusedShare() <= 0.05}
	})
	b.goal("read: that cap, pack", "50,000 rows/s", func() outcome {
		ours := b.measure(job{reads: true, rows: medium.times(3), fields: packing, queue: byRequest})
		return outcome{oursAlone(rowRate(ours)), fmt.Sprintf("%.0f times the cap", ours.rowsPerSecond()/queueCap), ours.rowsPerSecond() >= 50_000}
	})
	b.goal("read: that cap, shared with a sender", "90% of 985/s", func() outcome {
		ours := b.measure(job{reads: true, queue: byRequest, stopAfter: time.Minute, beside: &job{rows: medium}})
		share := ours.perSecond() * (1 + requestsToRead) / queueCap
		return outcome{oursAlone(fmt.Sprintf("%s read, %.0f/s sent", rate(ours), float64(ours.Stored)/ours.Busy.Seconds())), percent(share), share >= 0.9}
	})
	b.goal("read: an empty queue", "1 receive/s", func() outcome {
		// The difference leaves out the quick receives at the start.
		receives := func(seconds time.Duration) int {
			return b.measure(job{reads: true, stopAfter: seconds * time.Second}).Operations[queuetest.OpReceive]
		}
		perSecond := float64(receives(13)-receives(3)) / 10
		return outcome{oursAlone(fmt.Sprintf("%.1f/s", perSecond)), percent(perSecond), perSecond <= 1}
	})
}
