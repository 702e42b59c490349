package main

import (
	"fmt"
	"time"
)

func (b *bench) memoryGoals() {
	b.table("peak memory", "a tenth of the job", "the whole job", "goal", "reached")
	for _, c := range []struct {
		name string
		job  job
		most int
	}{
		{"1 KB rows, sent", job{rows: medium.times(2)}, 64},
		{"1 KB rows, read", job{rows: medium, reads: true}, 64},
		{"batches of 5,000", job{rows: medium.times(2), via: "batches", batch: 5000}, 128},
		{"pack", job{rows: medium.times(5), fields: packing}, 128},
		{"pack and gzip", job{rows: orders.times(5), fields: packing + ", " + gzipping}, 128},
		{"pack and gzip, read", job{rows: orders.times(5), fields: packing + ", " + gzipping, reads: true}, 128},
		{"pack, from Kafka", job{rows: medium.times(3), via: "kafka", fields: packing}, 128},
		{"40 KB rows, read", job{rows: large.times(0.3), reads: true}, 128},
		{"1 MB rows by blob", job{rows: huge.times(0.5), fields: largeRows}, 128},
		{"1 MB rows by blob, read", job{rows: huge.times(0.5), fields: largeRows, reads: true}, 128},
		{"fifty outputs", job{rows: medium.times(2), outputs: 50, queue: distant}, 200},
	} {
		b.memoryGoal(c.name, c.most, c.job.times(0.1), c.job)
	}
	outage := job{rows: medium.times(3), via: "kafka", fields: packing, queue: distant, outage: 3 * time.Minute}
	brief := outage
	brief.outage /= 10
	b.memoryGoal("an outage of 18 s, and of 3 minutes; pack, from Kafka", 128, brief, outage)
}

func (b *bench) memoryGoal(name string, most int, lesser, greater job) {
	b.goal("memory: "+name, fmt.Sprint(most, " MB"), func() outcome {
		first, second := b.measure(lesser).peakMB, b.measure(greater).peakMB
		peak := max(first, second)
		return outcome{[]string{fmt.Sprint(first, " MB"), fmt.Sprint(second, " MB")}, percent(float64(peak) / float64(most)), peak <= most}
	})
}
