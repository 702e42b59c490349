package main

import (
	"fmt"
	"path/filepath"
)

const (
	asText  = "format: text"
	base64  = "message_encoding: base64"
	columns = "columns: [c9, c8, c7, c6, c5, c4, c3, c2, c1, c0, price, id]"
)

var features = []struct {
	name string
	job  job
}{
	{"file, json", job{rows: medium}},
	{"stdin", job{rows: medium, via: "stdin"}},
	{"Kafka", job{rows: medium, via: "kafka"}},
	{"batches of 500", job{rows: medium, via: "batches", batch: 500}},
	{"csv", job{rows: medium.asCSV()}},
	{"csv, text", job{rows: medium.asCSV(), fields: asText}},
	{"csv, column_types", job{rows: medium.asCSV(), fields: columnTypes}},
	{"text", job{rows: medium, fields: asText}},
	{"raw", job{rows: medium, fields: "format: raw"}},
	{"base64", job{rows: medium, fields: base64}},
	{"columns", job{rows: medium, fields: columns}},
	{"column_types", job{rows: medium, fields: columnTypes}},
	{"after a mapping", job{rows: medium, processors: `{mapping: 'root = this.without("ratio")'}`}},
	{"pack", job{rows: medium, fields: packing}},
	{"pack, Kafka", job{rows: medium, via: "kafka", fields: packing}},
	{"pack and gzip", job{rows: orders, fields: packing + ", " + gzipping}},
	{"gzip alone", job{rows: orders, fields: gzipping}},
	{"1% dead letters", job{rows: rows{count: medium.count, size: medium.size, columns: medium.columns, badEvery: 100}, fields: "dead_letter: {file: {path: rejected}}"}},
	{"checkpoint", job{rows: medium, checkpoints: true}},
	{"sas_token", job{rows: medium, credential: "sas_token"}},
	{"entra_id", job{rows: medium, credential: "entra_id"}},
	{"a cli.Main build", job{rows: medium, program: customBuild}},
	{"a build with the output alone", job{rows: medium, program: outputOnly}},
	{"the send command", job{rows: medium, program: send}},
	{"the send command, csv", job{rows: medium.asCSV(), program: send}},
	{"preview", job{rows: medium, program: preview}},
	{"100 B rows", job{rows: small}},
	{"100 B rows, pack", job{rows: small, fields: packing}},
	{"40 KB rows", job{rows: large}},
	{"40 KB rows, text", job{rows: large, fields: asText}},
	{"40 KB rows, base64", job{rows: large, fields: base64}},
	{"1,000 columns", job{rows: wide}},
	{"1,000 columns, text", job{rows: wide, fields: asText}},
	{"1,000 columns, csv", job{rows: wide.asCSV()}},
	{"1 MB rows by blob", job{rows: huge, fields: largeRows}},

	{"read json", job{reads: true, rows: medium}},
	{"read base64", job{reads: true, rows: medium, fields: base64}},
	{"read text", job{reads: true, rows: medium, fields: asText + ", " + columns + ", column_types: {id: bigint, price: double}"}},
	{"read pack", job{reads: true, rows: medium, fields: packing}},
	{"read pack and gzip", job{reads: true, rows: orders, fields: packing + ", " + gzipping}},
	{"read 40 KB rows", job{reads: true, rows: large.times(0.5)}},
	{"read 1 MB rows by blob", job{reads: true, rows: huge, fields: largeRows}},
	{"read in a cli.Main build", job{reads: true, rows: medium, program: customBuild}},
	{"the receive command", job{reads: true, rows: medium, program: receive}},
	{"the move command", job{reads: true, rows: medium, program: move}},
}

// features times every way of using the product, to show any that is an outlier.
func (b *bench) features() {
	b.table("feature", "CPU per row, a tenth of the rows", "CPU per row", "pooled", "ratio", "peak memory")
	for _, c := range features {
		if !b.only.MatchString("feature: " + c.name) {
			continue
		}
		if b.profiles != "" && c.job.program != binary {
			continue
		} else if b.profiles != "" {
			c.job.profile = filepath.Join(b.profiles, c.name+".pprof")
			// The rate is not known, so the job grows until it outlasts the profile.
			for j := c.job; b.measure(j).wall < profileStart+profileTime; {
				j = j.times(3)
			}
			continue
		}
		// Fewer rows than for the goals, to leave time for the baseline right beside each line.
		j := c.job.times(0.4)
		r := b.best(append([]job{j}, baselineOf(j)...)...)
		var theirs float64
		for _, part := range r[1:] {
			theirs += float64(part.cpu.Microseconds()) / float64(j.rows.count)
		}
		b.line(c.name, micros(b.measure(j.times(0.1))), micros(r[0]), fmt.Sprintf("%.0f µs", theirs), fmt.Sprintf("%.2f", r[0].cpuPerRow()/theirs), fmt.Sprint(r[0].peakMB, " MB"))
	}
}

// baselineOf returns what pooled has to do for a job's rows. It has no formats,
// credentials, blobs or Kafka input to match, so it moves the rows as they are.
func baselineOf(j job) []job {
	same := job{program: pooled, rows: j.rows, reads: j.reads, processors: j.processors}
	// Rows that no message holds are matched by as many bytes in rows that one does.
	if j.rows.size > large.size {
		same.rows = large
		same.rows.count = j.rows.count * j.rows.size / large.size
	}
	if j.program == move {
		return []job{same, {program: pooled, rows: j.rows}}
	}
	return []job{same}
}
