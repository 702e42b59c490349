package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const groupAndArchive = `pipeline: {processors: [{group_by_value: {value: '${! this.n.number() % 2 }'}}, {archive: {format: json_array}}, {mapping: 'root.rows = this'}]}`

// recoverOnceSendsFail ends an outage only after a send has run out of time in it.
func recoverOnceSendsFail(t *testing.T, server *queuetest.StandIn) {
	until(t, func() bool { return server.Stats().Sends > 0 })
	time.Sleep(1300 * time.Millisecond)
	server.Set(queuetest.Behaviour{})
}

func TestGroupedAndArchivedRowsSurviveAnOutage(t *testing.T) {
	t.Parallel()
	server, path := standIn(t, down), writeFile(t, "a.csv", "id,n\nrow0,0\nrow1,1\nrow2,2\nrow3,3\nrow4,4\nrow5,5\n")
	running := command{config: stream(csvInput(path, "batch_count: 6", "delete_on_finish: true"), outputTo(server, "operation_timeout_ms: 1000"), groupAndArchive)}.start(t)
	recoverOnceSendsFail(t, server)
	assert.Contains(t, running.exits(0).stderr.String(), "6 rows read, 6 stored in 2 messages")
	assert.Len(t, idsIn(server.Texts()...), 6)
	assert.NoFileExists(t, path)
}

func requireGeneratedRowsSurviveAnOutage(t *testing.T, program string) {
	server := standIn(t, down)
	const input = `{generate: {count: 6, batch_size: 6, interval: "", mapping: 'root.id = "row%d".format(counter())'}}`
	running := command{program: program, config: stream(input, outputTo(server, "operation_timeout_ms: 1000", "format: raw"), pipeline("{archive: {format: lines}}"))}.start(t)
	recoverOnceSendsFail(t, server)
	running.exits(0)
	require.Len(t, idsIn(server.Texts()...), 6)
}

func TestGeneratedAndArchivedRowsSurviveAnOutage(t *testing.T) {
	t.Parallel()
	requireGeneratedRowsSurviveAnOutage(t, binary)
}

func TestASignalBetweenTheFilesOfASequenceFailsTheRun(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{Latency: 3 * time.Second})
	running := command{config: stream(fmt.Sprintf("{sequence: {inputs: [%s, %s]}}", fileOf(t, numbered(50)...), fileOf(t, numbered(1000)...)), outputTo(server))}.start(t)
	until(t, func() bool { return server.Stats().Sends == 50 })
	assert.Regexp(t, `Interrupted after .* 50 stored .*1 source not read to the end`, running.signal(syscall.SIGTERM).exits(1).stderr.String())
}

func TestASequenceWhoseChildCannotBeBuiltEnds(t *testing.T) {
	t.Parallel()
	input := fmt.Sprintf("{sequence: {inputs: [%s, {generate: {interval: soon, mapping: 'root = {}'}}]}}", fileOf(t, "{}"))
	assert.Contains(t, command{config: stream(input, outputTo(standIn(t, queuetest.Behaviour{})))}.run(t, 1).stderr.String(), "cannot build its next input")
}

func TestAFileThatChangesInMidRunFailsByNameAndIsKept(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		rows   int
		change func(path string) error
	}{
		{"replaced", 300, func(path string) error { return os.Rename(writeFile(t, "next.csv", "id,text\nnew,row\n"), path) }},
		{"cut", 20_000, func(path string) error { return os.Truncate(path, 400_005) }},
		{"added to", 300, func(path string) error {
			file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
			require.NoError(t, err)
			defer file.Close()
			_, err = file.WriteString("new,row\n")
			return err
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := standIn(t, queuetest.Behaviour{Latency: time.Second})
			path := writeFile(t, "export.csv", "id,text\n"+strings.Repeat("1,a cell that must arrive whole\n", c.rows))
			running := command{config: stream(csvInput(path, "delete_on_finish: true"), outputTo(server, "format: text"))}.start(t)
			until(t, func() bool { return server.Stats().Sends > 0 })
			require.NoError(t, c.change(path))
			server.Set(queuetest.Behaviour{})
			assert.Regexp(t, `export.csv: .*changed`, running.exits(1).stderr.String())
			assert.FileExists(t, path)
			assert.Equal(t, []string{"1,a cell that must arrive whole"}, distinct(server.Texts()))
		})
	}
}

func TestABufferHidesNoLoss(t *testing.T) {
	t.Parallel()
	const buffer = "buffer: {memory: {}}"
	server := standIn(t, down)
	running := command{config: stream(fileOf(t, numbered(20)...), outputTo(server), buffer, "shutdown_timeout: 2s")}.start(t)
	until(t, func() bool { return server.Stats().Sends > 0 })
	assert.Contains(t, running.signal(syscall.SIGTERM).exits(1).stderr.String(), "0 stored in 0 messages, 20 filtered or lost with the buffer")

	server.Set(queuetest.Behaviour{})
	run := command{config: stream(fileOf(t, append(numbered(20), "oops")...), outputTo(server), buffer)}.run(t, 1)
	assert.Contains(t, run.stderr.String(), "20 stored in 20 messages, 1 rejected (not_json 1)")
	assert.Less(t, len(run.output()), 5000)
}

func TestAConfigThatCouldLoseARowOrHangIsRefusedByLintAndRun(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	path, ours := writeFile(t, "rows", "{}"), outputTo(server)
	kafka := `{redpanda: {seed_brokers: ["` + closedAddress + `"], topics: [a]}}`
	for cure, config := range map[string]string{
		"delete_on_finish could delete": stream(fileInput(path, "delete_on_finish: true"), ours, "buffer: {memory: {}}"),
		"the checkpoint could pass":     stream(fileInput(path, "checkpoint: "+path+".checkpoint"), ours, "buffer: {memory: {}}"),
		"remove the buffer":             stream(kafka, ours, "buffer: {memory: {}}"),
		"use scanner in its place":      stream(fileInput(path, "codec: csv-safe"), ours),
		"batching has no period":        stream(fileInput(path), "{broker: {outputs: ["+ours+"], batching: {count: 100}}}"),
		"add period: 1s":                stream("{batched: {child: "+kafka+", policy: {count: 5000}}}", ours),
		"set dead_letter":               stream(endless, ours, "buffer: {memory: {}}"),
		"set columns":                   stream(fileInput(path, "checkpoint: "+path+".checkpoint"), outputTo(server, "format: text")),
		"is not a known name":           stream(csvInput(path, "encoding: ansi"), ours),
		"must be one character":         stream(fileInput(path, "scanner: {csv: {custom_delimiter: ab}}"), ours),
		"must be a size":                stream(strings.Replace(kafka, "topics", "max_yield_batch_bytes: big, topics", 1), ours),
		"at least batch_size":           stream(inputFrom(server, "max_in_flight_messages: 8"), "{drop: {}}"),
		"must not be queue_name":        stream(inputFrom(server, "poison_queue: events"), "{drop: {}}"),
	} {
		for _, verb := range []string{"lint", ""} {
			assert.Contains(t, command{verb: verb, config: config}.run(t, 1).output(), cure)
		}
	}
	assert.Zero(t, server.Stats().Requests)
	assert.FileExists(t, path)
}

func TestABadRowUnderRetryOrFanOutIsRejectedOnce(t *testing.T) {
	t.Parallel()
	for _, output := range []string{"{retry: {output: %s}}", "{broker: {outputs: [%s, {drop: {}}]}}"} {
		server := standIn(t, queuetest.Behaviour{})
		run := command{config: stream(fileOf(t, append(numbered(5), "oops")...), fmt.Sprintf(output, outputTo(server)))}.run(t, 1)
		assert.Contains(t, run.stderr.String(), "line 6: not_json")
		requireSameRows(t, numbered(5), server.Texts())
	}
}

func TestPreviewHasNoSideEffects(t *testing.T) {
	t.Parallel()
	server, rows, cache := standIn(t, queuetest.Behaviour{}), numbered(25), t.TempDir()
	config := stream(fileOf(t, rows...), outputTo(server), pipeline(`{dedupe: {cache: seen, key: '${! this.id }'}}`),
		fmt.Sprintf("cache_resources: [{label: seen, file: {directory: %q}}]", cache))
	assert.Equal(t, lines(rows), command{program: plainBinary, verb: "preview", config: config, stdin: strings.NewReader(lines(slices.Repeat(rows, 2)))}.run(t, 0).stdout.String())
	// The engine builds a cache on first use, with a race of its own.
	command{program: plainBinary, config: config}.run(t, 0)
	requireSameRows(t, rows, server.Texts())

	touched := filepath.Join(t.TempDir(), "touched")
	impure := command{verb: "preview", stdin: strings.NewReader("{}"), config: stream(stdinInput, outputTo(server),
		pipeline(fmt.Sprintf(`{branch: {processors: [{command: {name: /bin/sh, args_mapping: '["-c", ": > %s"]'}}]}}`, touched)))}
	assert.Contains(t, impure.run(t, 1).stderr.String(), "the command processor")
	assert.NoFileExists(t, touched)
	impure.flags, impure.stdin = []string{"--allow-side-effects"}, strings.NewReader("{}")
	impure.run(t, 0)
	assert.FileExists(t, touched)
}

func TestTheFirstGoodRowSetsTheColumnsOnEveryRun(t *testing.T) {
	t.Parallel()
	rows := slices.Concat(make([]string, 10), []string{`{"large":"` + strings.Repeat("x", 70_000) + `"}`},
		slices.Repeat([]string{`{"a":1,"b":2}`}, 10), slices.Repeat([]string{`{"c":3}`}, 90))
	// Each row travels alone, and the first good one is the last to reach the output.
	slow := pipeline(`{sleep: {duration: '${! if this.a.or(0) == 1 { "30ms" } else { "0s" } }'}}`)
	for _, processors := range []string{"", "", strings.Replace(slow, "{", "{threads: 16, ", 1)} {
		server := standIn(t, queuetest.Behaviour{})
		command{config: stream(fileOf(t, rows...), outputTo(server, "format: text"), processors)}.run(t, 1)
		assert.Equal(t, slices.Repeat([]string{"1,2"}, 10), server.Texts())
	}
}

// heldOpen returns a pipe that gives the text and then stays open, so that the process can be measured.
func heldOpen(t *testing.T, text string) *os.File {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	go func() { _, _ = writer.WriteString(text) }()
	return reader
}

func TestMemoryHasACeiling(t *testing.T) {
	t.Parallel()
	const count = 100_000
	rows, table := make([]string, count), "id,pad\n"+strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", count)
	for i := range rows {
		rows[i] = rowOfSize(i, 1000)
	}

	t.Run("batches of 5,000", func(t *testing.T) {
		server := standIn(t, queuetest.Behaviour{CountOnly: true})
		input := fmt.Sprintf("{sequence: {inputs: [%s, %s]}}", csvInput(writeFile(t, "a.csv", table), "batch_count: 5000"), stdinInput)
		running := command{program: plainBinary, stdin: heldOpen(t, ""), config: stream(input, outputTo(server))}.start(t)
		until(t, func() bool { return server.Stats().Stored == count })
		assert.Less(t, running.peakMegabytes(), 128)
	})
	t.Run("a broker's batches, pack and an outage", func(t *testing.T) {
		server := standIn(t, down)
		// An endless run, as under retry, so that nothing gives up.
		output := "{broker: {outputs: [" + outputTo(server, "pack: {enabled: true}", "operation_timeout_ms: 1000") + "], batching: {count: 500, period: 100ms}}}"
		running := command{program: plainBinary, stdin: heldOpen(t, lines(rows)), config: stream(stdinInput, output)}.start(t)
		until(t, func() bool { return server.Stats().Sends > 5000 })
		server.Set(queuetest.Behaviour{})
		until(t, func() bool { return server.Stats().StoredBytes > 1000*count })
		assert.Less(t, running.peakMegabytes(), 128)
	})
}
