package main

import (
	"fmt"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const (
	packing   = "pack: {enabled: true}"
	gzipping  = "compression: gzip, message_encoding: base64"
	largeRows = "large_rows: {container: rows}"

	// queueCap is Microsoft's target for one queue, in messages of 1 KiB a second.
	queueCap = 2000
)

var (
	distant   = queuetest.Behaviour{Latency: 20 * time.Millisecond}
	byRequest = queuetest.Behaviour{Latency: 10 * time.Millisecond, Cap: queueCap}
	byKiB     = queuetest.Behaviour{Latency: 10 * time.Millisecond, CapKiB: queueCap}
)

// outcome is a goal's line: the figures that were measured, and what they come to.
type outcome struct {
	figures []string
	reached string
	isMet   bool
}

// goal prints one line, if it is asked for.
func (b *bench) goal(name, goal string, measure func() outcome) {
	if !b.only.MatchString(name) {
		return
	}
	o := measure()
	if !o.isMet {
		o.reached += " (**missed**)"
	}
	b.line(append(append([]string{name}, o.figures...), goal, o.reached)...)
}

// each measures a job under each program in turn.
func (b *bench) each(j job, show func(result) string, programs ...program) (figures []string, results []result) {
	for _, p := range programs {
		r := b.measure(j.as(p))
		figures, results = append(figures, show(r)), append(results, r)
	}
	return figures, results
}

// cpuGoal compares with pooled. The others are programs whose figures only stand beside those.
func (b *bench) cpuGoal(name string, j job, most float64, others ...program) {
	b.goal(name, fmt.Sprintf("%.2f of pooled", most), func() outcome {
		figures, _ := b.each(j, micros, others...)
		r := b.best(j.as(pooled), j)
		ratio := r[1].cpuPerRow() / r[0].cpuPerRow()
		return outcome{append(figures, micros(r[0]), micros(r[1])), fmt.Sprintf("%.2f", ratio), ratio <= most}
	})
}

func micros(r result) string       { return fmt.Sprintf("%.0f µs", r.cpuPerRow()) }
func rate(r result) string         { return fmt.Sprintf("%.0f/s", r.perSecond()) }
func rowRate(r result) string      { return fmt.Sprintf("%.0f rows/s", r.rowsPerSecond()) }
func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func rateAndRefusals(r result) string {
	return fmt.Sprintf("%s, %.1f%% refused", rate(r), 100*r.refusedShare())
}
