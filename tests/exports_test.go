package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// export is a file as some tool writes it. If says is set, the run fails with those words.
type export struct {
	name, file string
	// reading holds the fields of the input or scanner, and output those of the output.
	reading, output string
	want            []string
	says            string
}

var (
	cleanParts = []string{`{"part":"bolt","qty":"12"}`, `{"part":"nut","qty":"3"}`}
	typedParts = []string{`{"part":"bolt","qty":12}`, `{"part":"nut","qty":null}`}
)

const (
	inchMarks = "part\tsize\tqty\nbolt\t\"long\t12\npin\tshort\t7\nrod\t4\"\t3\nnut\tM4\t1\n"
	typedDay  = "column_types: {day: date}"
)

var exports = []export{
	{name: "Excel's separator line", file: "\uFEFFsep=|\r\npart|qty\r\nbolt|12\r\nnut|3\r\n", want: cleanParts},
	{name: "PowerShell's type line", file: "#TYPE System.Management.Automation.PSCustomObject\r\n\"part\",\"qty\"\r\n\"bolt\",\"12\"\r\n\"nut\",\"3\"\r\n", want: cleanParts},
	{name: "pipes", file: "part|qty\nbolt|12\nnut|3", want: cleanParts},
	{name: "a pipe beside commas is text", file: "a|b,qty\n1|2,3\n", want: []string{`{"a|b":"1|2","qty":"3"}`}},
	{name: "Hive, with commas in a value", file: "part\x01qty\nbolt, long\x0112\n", want: []string{`{"part":"bolt, long","qty":"12"}`}},
	{name: "a space after each separator", file: "part; qty\nbolt; \"12\"\nnut; 3\n", want: cleanParts},
	{name: "a space that the header lacks", file: "part,qty\nbolt, 12\n", want: []string{`{"part":"bolt","qty":" 12"}`}},
	{name: "a title", file: "Stock report\nMarch\npart,qty\nbolt,12\nnut,3\n", says: "skip_rows: 2"},
	{name: "a title, passed over", file: "Stock report\nMarch\npart,qty\nbolt,12\nnut,3\n", reading: "skip_rows: 2", want: cleanParts},
	{name: "names by position", file: "Artikel,Menge\nbolt,12\nnut,3\n", reading: "column_names: [part, qty]", want: cleanParts},
	{name: "names for no header", file: "bolt,12\nnut,3\n", reading: "column_names: [part, qty], parse_header_row: false", want: cleanParts},
	{name: "pipes with no header", file: "bolt|12\nnut|3\n", reading: "column_names: [part, qty], parse_header_row: false", says: "delimiter"},
	{name: "quotes that would join rows", file: inchMarks, want: []string{`{"part":"nut","size":"M4","qty":"1"}`}, says: "quoting: none"},
	{name: "quotes as text", file: inchMarks, reading: "quoting: none", output: "columns: [size]", want: []string{`{"size":"\"long"}`, `{"size":"short"}`, `{"size":"4\""}`, `{"size":"M4"}`}},
	{name: "a real cell of two lines", file: "part\tqty\n\"long\nbolt\"\t12\n", want: []string{`{"part":"long\nbolt","qty":"12"}`}},
	{name: "backslash escapes", file: "part,qty\n\"4\\\" rod\",1\n", says: "backslash"},
	{name: "sqlcmd's dashes and count", file: "part,qty\n----,---\nbolt,12\nnut,3\n\n(2 rows affected)\n", want: cleanParts, says: "dashes"},
	{name: "a null marker", file: "part,qty\nbolt,12\nnut,NULL\n", output: "column_types: {qty: int}", want: typedParts[:1], says: "null_values"},
	{name: "a null marker, named", file: "part,qty\nbolt,12\nnut,\\N\n", reading: `null_values: ['\N']`, output: "column_types: {qty: long}", want: typedParts},
	{name: "another encoding", file: "part,qty\n\xc2\xdd\xcb\xa8,1\n", says: "encoding"},
	{name: "another encoding, named", file: "part,qty\n\xc2\xdd\xcb\xa8,1\n", reading: "encoding: gbk", want: []string{`{"part":"螺栓","qty":"1"}`}},
	{name: "gzip", file: gzipped("part,qty\n"), says: "it is gzip"},
	{name: "a workbook", file: "PK\x03\x04\x14\x00", says: "workbook"},
	{name: "Parquet", file: "PAR1\x15\x04", says: "Parquet"},
	{name: "a date that reads two ways", file: "n,day\n1,05.06.2025\n", output: typedDay, says: "column_formats"},
	{
		name: "day first", file: "n,day\n1,05.06.2025\n2,31.04.2025\n", output: typedDay + ", column_formats: {day: '%d.%m.%Y'}",
		want: []string{`{"n":"1","day":"2025-06-05"}`}, says: "line 3",
	},
	{name: "a count of days", file: "n,day\n1,45813\n", output: typedDay, says: "column_formats"},
	{name: "Excel's days", file: "n,day\n1,45813\n", output: typedDay + ", column_formats: {day: excel}", want: []string{`{"n":"1","day":"2025-06-05"}`}},
	{
		name: "microseconds, a zone, a decimal comma and truth values", file: "at;zoned;sum;paid\n1749107100000001;2025-06-05 09:05:00-03:30;12.345,60;t\n",
		output: "column_types: {at: timestamp, zoned: timestamp_tz, sum: 'decimal(9,2)', paid: boolean}, column_formats: {at: epoch_micros, sum: '1.234,5'}",
		want:   []string{`{"at":"2025-06-05T07:05:00.000001","zoned":"2025-06-05T09:05:00-03:30","sum":12345.6,"paid":true}`},
	},
}

func TestExportsGiveTheirRowsOrNameTheCure(t *testing.T) {
	t.Parallel()
	for _, c := range exports {
		t.Run(c.name, func(t *testing.T) {
			path, status := writeFile(t, "export", c.file), 0
			if c.says != "" {
				status = 1
			}
			for _, input := range []string{csvInput(path, c.reading), fileInput(path, fmt.Sprintf("scanner: {csv: {%s}}", c.reading))} {
				server := standIn(t, queuetest.Behaviour{})
				config := stream(input, outputTo(server, c.output))
				previewed := command{program: plainBinary, verb: "preview", config: config, stdin: strings.NewReader(c.file)}.run(t, status)
				run := command{program: plainBinary, config: config}.run(t, status)
				assert.Equal(t, lines(c.want), lines(splitLines(previewed.stdout.String())))
				assert.ElementsMatch(t, c.want, server.Texts())
				assert.Contains(t, previewed.stderr.String(), c.says)
				assert.Contains(t, run.stderr.String(), c.says)
			}
		})
	}
}

func TestOddJSONLinesAreNamedAndTheOthersSent(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct{ row, processor, output, good string }{
		"NaN or Infinity":    {row: `{"v":-Infinity}`, good: `{"v":1}`},
		"repeats an earlier": {row: `{"v":1,"v":2}`, output: "format: text", good: "1"},
		"surrogate":          {row: `{"v":"\udc00"}`, processor: "{mapping: root = this}", good: `{"v":1}`},
		"schema registry":    {row: "\x00\x00\x00\x01\x02\x06Ann", good: `{"v":1}`},
	} {
		server := standIn(t, queuetest.Behaviour{})
		run := command{config: stream(fileOf(t, c.row, `{"v":1}`), outputTo(server, c.output), pipeline(c.processor))}.run(t, 1)
		assert.Regexp(t, "line 1: .*"+says, run.stderr.String())
		assert.Equal(t, []string{c.good}, server.Texts())
	}
}

func TestABareNULLInAListIsRefused(t *testing.T) {
	t.Parallel()
	config := stream(csvInput("a.csv", "null_values: [NULL]"), "{drop: {}}")
	assert.Contains(t, command{verb: "lint", config: config}.run(t, 1).output(), "null_values: YAML does not read a bare NULL")
}
