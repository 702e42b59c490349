package tests

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func gzipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return buffer.String()
}

func csvInput(path string, fields ...string) string {
	return strings.Replace(fileInput(path, fields...), "file", "csv", 1)
}

const gzipLines = "scanner: {decompress: {algorithm: gzip, into: {lines: {}}}}"

func TestABadRowIsNamedAndTheRestAreStored(t *testing.T) {
	t.Parallel()
	for _, line := range []int{11, 20} {
		good := numbered(19)
		path := writeFile(t, "rows.jsonl", lines(slices.Insert(slices.Clone(good), line-1, rowOfSize(0, 70_000))))
		server := standIn(t, queuetest.Behaviour{})
		run := command{config: stream(fileInput(path), outputTo(server))}.run(t, 1)
		requireSameRows(t, good, server.Texts())
		assert.Contains(t, run.stderr.String(), fmt.Sprintf("%s line %d: too_large: 70000 bytes", path, line))
		assert.Contains(t, run.stderr.String(), "20 rows read, 19 stored in 19 messages, 1 rejected (too_large 1)\n")

		run = command{config: stream(fileInput(path), fmt.Sprintf("{fallback: [%s, {drop: {}}]}", outputTo(server)))}.run(t, 0)
		assert.Contains(t, run.stderr.String(), "1 filtered or taken by another output")
	}
}

func TestManyBadRowsAreCountedByCode(t *testing.T) {
	t.Parallel()
	rows := strings.NewReader(strings.Repeat("oops\n1\n{}\n\n", 100))
	run := command{config: stream(stdinInput, outputTo(standIn(t, queuetest.Behaviour{}))), stdin: rows}.run(t, 1)
	assert.Equal(t, 10, strings.Count(run.stderr.String(), "stdin line "))
	assert.Contains(t, run.stderr.String(), "100 stored in 100 messages, 100 blank, 200 rejected (not_a_row 100, not_json 100)")
}

func TestARunThatCannotSucceedEndsWithTheCause(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{}), numbered(3000)
	input, whole := fileOf(t, rows...), gzipped(lines(rows))
	// With the default timeout, only a prompt end beats the test's patience.
	const forever = "operation_timeout_ms: 3600000"
	for want, config := range map[string]string{
		"auth_failed: the service refused":                   stream(input, outputWith("events", byKey(server.Endpoint, queuetest.WrongKey), forever)),
		"the SAS token expired at":                           stream(input, outputWith("events", bySAS(server.Endpoint, queuetest.SAS("events", "a", time.Now().Add(-time.Hour))), forever)),
		"queue_not_found":                                    stream(fileOf(t), outputTo(standIn(t, queuetest.Behaviour{NoQueue: true}), forever)),
		"connection refused":                                 stream(input, outputWith("events", byKey("http://"+closedAddress+"/a", queuetest.AccountKey), "operation_timeout_ms: 500")),
		`"absent.jsonl" matches no file`:                     stream(fileInput("absent.jsonl"), outputTo(server)),
		`"later.jsonl" matches no file`:                      stream(fmt.Sprintf("{sequence: {inputs: [%s, %s]}}", fileOf(t), fileInput("later.jsonl")), outputTo(server)),
		`"*.absent" matches no file`:                         stream(csvInput("*.absent"), outputTo(server)),
		`" matches no file`:                                  stream(fileInput(t.TempDir()), outputTo(server)),
		"cut.gz: cannot be read to its end: it is cut off":   stream(fileInput(writeFile(t, "cut.gz", whole[:len(whole)/2]), gzipLines), outputTo(server, "format: raw")),
		"empty.gz: cannot be read to its end: it is cut off": stream(fileInput(writeFile(t, "empty.gz", ""), gzipLines), outputTo(server)),
	} {
		t.Run(want, func(t *testing.T) {
			assert.Contains(t, command{config: config}.run(t, 1).stderr.String(), want)
		})
	}
	require.NotEmpty(t, server.Texts())
	assert.Subset(t, rows, server.Texts(), "the line at which the gzip file stops is not sent")
}

func TestARunEndsWhenTheDestinationGoesInMidRun(t *testing.T) {
	t.Parallel()
	for want, outage := range map[string]queuetest.Behaviour{"auth_failed": {Key: queuetest.WrongKey}, "timeout": {Always: queuetest.Stall}} {
		server, deadLetters := standIn(t, queuetest.Behaviour{Latency: 20 * time.Millisecond}), writeFile(t, "dead", "")
		running := command{
			config: "config/dead_letter.yaml",
			flags:  []string{"--set", "output.azure_queue_storage_seatunnel.operation_timeout_ms=2000"},
			env:    []string{"INPUT_FILE=" + writeFile(t, "rows", lines(numbered(100_000))), "DEAD_LETTER_FILE=" + deadLetters, "AZURE_STORAGE_CONNECTION_STRING=" + server.ConnectionString()},
		}.start(t)
		until(t, func() bool { return server.Stats().Stored > 200 })
		server.Set(outage)
		assert.Regexp(t, `(?m)^`+want+`: .*\nStopped after .* unacknowledged, the first at \S+ line \d+`, running.exits(1).stderr.String())
		dead, err := os.ReadFile(deadLetters)
		require.NoError(t, err)
		assert.Empty(t, dead)
	}
}

func TestAnotherOutputsRefusalIsReplayedAndThenReported(t *testing.T) {
	t.Parallel()
	output := `{switch: {cases: [{check: 'this.id == 1 || (this.id == 2 && counter() < 3)', output: {reject: "no \e[31mthanks"}}, {output: {stdout: {}}}]}}`
	run := command{config: stream(fileOf(t, numbered(3)...), output), flags: []string{"--log.level", "off"}}.run(t, 1)
	assert.ElementsMatch(t, []string{rowOfSize(0, 0), rowOfSize(2, 0)}, strings.Fields(run.stdout.String()))
	assert.Contains(t, run.stderr.String(), `line 2: no \x1b[31mthanks`)
}

func TestASpreadsheetsExportGivesTheCleanFilesMessages(t *testing.T) {
	t.Parallel()
	const export = "\uFEFF\"name\";\"age\"\r\nalice;30\r\nDoe, Jo; 41 \r\n;\r\n;\r\n"
	path := writeFile(t, "export.csv", export)
	for _, input := range []string{
		csvInput(writeFile(t, "clean.csv", "name,age\nalice,30\n\"Doe, Jo\",41\n")),
		csvInput(path),
		csvInput(path, "batch_count: 10"),
		fileInput(path, "scanner: {csv: {}}"),
		fileInput(writeFile(t, "export.csv.gz", gzipped(export)), "scanner: {decompress: {algorithm: gzip, into: {csv: {}}}}"),
	} {
		for fields, want := range map[string][]string{
			"format: json": {`{"name":"alice","age":30}`, `{"name":"Doe, Jo","age":41}`},
			"format: text": {"alice,30", `"Doe, Jo",41`},
		} {
			server := standIn(t, queuetest.Behaviour{})
			command{config: stream(input, outputTo(server, fields, "column_types: {age: int}"), "pipeline: {processors: [{mapping: 'root = this'}]}")}.run(t, 0)
			assert.ElementsMatch(t, want, server.Texts(), input)
		}
	}
}

func TestATitleAndARaggedRowAreNamed(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	run := command{config: stream(csvInput(writeFile(t, "a.csv", "Staff list\n\nname,age\nalice,30\n")), outputTo(server))}.run(t, 1)
	assert.Contains(t, run.stderr.String(), "line 1 looks like a title")
	assert.Empty(t, server.Texts())

	run = command{config: stream(csvInput(writeFile(t, "b.csv", "name,age\nalice,30\nbob\ncy,5\n")), outputTo(server, "format: text"))}.run(t, 1)
	assert.Contains(t, run.stderr.String(), "b.csv line 3: columns_differ: the row has 1 cell, but the header has 2")
	assert.ElementsMatch(t, []string{"alice,30", "cy,5"}, server.Texts())
}

func TestNoProcessorCanHideOrMisreadAFlawedCSVRow(t *testing.T) {
	t.Parallel()
	const table = "name,city,status\nal,Oslo,on\nbo,Z\xfcrich,on\nDoe, Jo,Rome,on\ncy,on\n"
	for _, processors := range []string{
		`{mapping: 'root = if this.status != "on" { deleted() }'}`,
		`{mapping: 'root = if this.status.catch("") != "on" { deleted() }'}`,
		`{mapping: 'root.name = this.name'}, {catch: [{mapping: 'root.name = "?"'}]}`,
	} {
		server, path := standIn(t, queuetest.Behaviour{}), writeFile(t, "a.csv", table)
		run := command{config: stream(csvInput(path, "delete_on_finish: true"), outputTo(server, "columns: [name]"), "pipeline: {processors: ["+processors+"]}")}.run(t, 1)
		assert.Equal(t, []string{`{"name":"al"}`}, server.Texts())
		assert.Contains(t, run.stderr.String(), "3 rejected (columns_differ 2, invalid_utf8 1)")
		assert.FileExists(t, path)
	}

	output := "{fallback: [" + outputTo(standIn(t, queuetest.Behaviour{})) + ", {stdout: {}}]}"
	config := stream(csvInput(writeFile(t, "a.csv", table)), output, "pipeline: {processors: [{mapping: 'root.name = this.name'}]}")
	kept := command{config: config, flags: []string{"--log.level", "off"}}.run(t, 0).stdout.String()
	assert.ElementsMatch(t, []string{"bo,Z\xfcrich,on", "Doe, Jo,Rome,on", "cy,on", ""}, strings.Split(kept, "\n"))
}

func TestDeleteOnFinishKeepsAFileWithAnyRowNotStored(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, "sub"), 0o700))
	for name, content := range map[string]string{"good": "{}\n{}", "sub/good": "{}", "empty": "", "bad_last": "{}\noops", "document": "[\n{}\n]"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name+".json"), []byte(content), 0o600))
	}
	left := func() (names []string) {
		for _, pattern := range []string{"*.json", "*/*.json"} {
			paths, _ := filepath.Glob(filepath.Join(folder, pattern))
			for _, path := range paths {
				names = append(names, filepath.Base(path))
			}
		}
		return names
	}
	input := fileInput(folder+"/**/*.json", "delete_on_finish: true")

	command{config: stream(input, outputTo(standIn(t, queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.Redirect: 1}})))}.run(t, 1)
	assert.Subset(t, left(), []string{"good.json", "bad_last.json", "document.json"})
	command{config: stream(input, outputTo(standIn(t, queuetest.Behaviour{})))}.run(t, 1)
	assert.Equal(t, []string{"bad_last.json", "document.json"}, left())
}

func TestRowsMergedIntoOneThatFailedAreNotTakenForDelivered(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	const merge = `pipeline: {processors: [{mapping: 'root = if batch_index() == 0 { json("v").from_all().join("+") } else { deleted() }'}]}`
	path := writeFile(t, "a.csv", "v\n"+strings.Repeat("x", 70_000)+"\nb\nc\n")
	command{config: stream(csvInput(path, "batch_count: 3"), outputTo(server, "format: raw"), merge)}.run(t, 1)
	assert.Equal(t, []string{"b+c"}, server.Texts())
}

func TestTheEnginesFieldsAndMetadata(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "rows[1].txt", "a,b\n\n1,2")
	for input, want := range map[string]string{
		fileInput(path): "a,b 1\n1,2 3\n",
		fileInput(path, "scanner: {to_the_end: {}}"):                                     "a,b\n\n1,2 1\n",
		fileInput(path, "scanner: {chunker: {size: 5}}"):                                 "a,b\n\n 1\n1,2 2\n",
		csvInput(path, "parse_header_row: false", `delimiter: ","`, "lazy_quotes: true"): "[\"a\",\"b\"] 1\n[\"1\",\"2\"] 3\n",
	} {
		mapping := fmt.Sprintf(`pipeline: {threads: 1, processors: [{mapping: 'root = if @path == %q && @mod_time.ts_unix() == @mod_time_unix { "%%s %%d".format(content(), @line) }'}]}`, path)
		assert.Equal(t, want, command{config: stream(input, "{stdout: {}}", mapping)}.run(t, 0).stdout.String())
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	t.Parallel()
	live := func(rows int) int {
		server := standIn(t, queuetest.Behaviour{CountOnly: true})
		run := command{program: plainBinary, config: stream(fileOf(t, numbered(rows)...), outputTo(server, "pack: {enabled: true}")), env: []string{traceGC}}.run(t, 0)
		assert.Contains(t, run.stderr.String(), fmt.Sprintf("%d stored", rows))
		return run.liveMegabytes()
	}
	// Sixteen bytes kept for each row would show.
	assert.LessOrEqual(t, live(1_000_000), live(100_000)+12)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	rows := []string{rowOfSize(1, 16<<20), rowOfSize(2, 100<<20), strings.Repeat("[", 100_000), rowOfSize(4, 0)}
	run := command{program: plainBinary, config: stream(stdinInput, outputTo(server, "columns: [id]")), stdin: strings.NewReader(lines(rows)), env: []string{traceGC}}.run(t, 1)
	assert.ElementsMatch(t, []string{`{"id":1}`, `{"id":4}`}, server.Texts())
	assert.Contains(t, run.stderr.String(), "line 2: too_large: the line is longer than 16777216 bytes")
	assert.Contains(t, run.stderr.String(), "line 3: too_deep")
	assert.Less(t, run.liveMegabytes(), 100)
}

func TestTheBinarysDefaults(t *testing.T) {
	t.Parallel()
	created := command{verb: "echo", config: "http: {enabled: true}"}.run(t, 0).stdout.String()
	assert.Contains(t, created, "127.0.0.1:4195")
	assert.Contains(t, created, "shutdown_timeout: 80s")
}
