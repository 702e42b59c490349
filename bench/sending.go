package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"time"
)

func (b *bench) sendingGoals() {
	b.table("sending", "stock", "pooled", "ours", "goal", "reached")
	b.cpuGoal("send: CPU per 1 KB row", job{rows: medium.times(0.6)}, 0.4, stock)

	const slotsLimit = 5000
	for _, c := range [][2]string{{"single rows", ""}, {"batches of 500", "batches"}, {"one Kafka partition", "kafka"}} {
		b.goal("send: 20 ms round trip, "+c[0], "90% of 5,000/s", func() outcome {
			j, figures := job{rows: medium.times(0.6), via: c[1], batch: 500, queue: distant}, []string{"", ""}
			if j.via == "" {
				figures, _ = b.each(j, rate, stock, pooled)
			}
			ours := b.measure(j)
			share := ours.perSecond() / slotsLimit
			return outcome{append(figures, rate(ours)), percent(share), share >= 0.9}
		})
	}

	for _, limit := range []float64{queueCap, 500} {
		b.goal(fmt.Sprintf("send: cap of %.0f requests/s", limit), "95% of the cap, 5% refused", func() outcome {
			j := job{rows: medium, queue: byRequest, stopAfter: 15 * time.Second}
			j.queue.Cap = limit
			figures, r := b.each(j, rateAndRefusals, stock, pooled, binary)
			share := r[2].perSecond() / limit
			return outcome{figures, percent(share), share >= 0.95 && r[2].refusedShare() <= 0.05}
		})
	}

	b.goal("send: cap by request, pack", "50 times the cap", func() outcome {
		ours := b.measure(job{rows: medium.times(5), fields: packing, queue: byRequest})
		times := ours.rowsPerSecond() / queueCap
		return outcome{[]string{"", "", rowRate(ours)}, fmt.Sprintf("%.0f times", times), times >= 50}
	})
	b.goal("send: cap by request, pack and gzip, orders", "none", func() outcome {
		ours := b.measure(job{rows: orders.times(5), fields: packing + ", " + gzipping, queue: byRequest})
		return outcome{[]string{"", "", rowRate(ours)}, fmt.Sprintf("%.0f times, %.0f rows a message", ours.rowsPerSecond()/queueCap, float64(ours.job.rows.count)/float64(ours.Stored)), true}
	})
	b.goal("send: cap by KiB, pack, orders", "none", func() outcome {
		ours := b.measure(job{rows: orders.times(0.2), fields: packing, queue: byKiB})
		return outcome{[]string{"", "", rowRate(ours)}, fmt.Sprintf("%.2f times", ours.rowsPerSecond()/queueCap), true}
	})
	for _, c := range []struct {
		name string
		rows rows
	}{{"orders", orders.times(1.5)}, {"prose and hashes", hashes.times(0.7)}} {
		b.goal("send: cap by KiB, pack and gzip, "+c.name, "90% of what gzip allows, 90% full", func() outcome {
			ours := b.measure(job{rows: c.rows, fields: packing + ", " + gzipping, queue: byKiB})
			share, full := ours.rowsPerSecond()/b.gzipAllows(c.rows), float64(ours.StoredBytes)/float64(ours.Stored)/65536
			reached := fmt.Sprintf("%.1f times, %s, %s full", ours.rowsPerSecond()/queueCap, percent(share), percent(full))
			return outcome{[]string{"", "", rowRate(ours)}, reached, share >= 0.9 && full >= 0.9}
		})
	}
}

// gzipAllows returns the rows a second under the cap by KiB, if the whole file were one gzip stream in base64.
func (b *bench) gzipAllows(r rows) float64 {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	must(writer.Write(must(os.ReadFile(b.file(r)))))
	check(writer.Close())
	return queueCap * 1024 * 3 / 4 / (float64(compressed.Len()) / float64(r.count))
}
