package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// fullDisk refuses every write with ENOSPC.
const fullDisk = "/dev/full"

// everyHundredthBad returns the rows of a file, and the good ones among them.
func everyHundredthBad(count int) (all, good []string) {
	for i, row := range numbered(count) {
		if i%100 == 50 {
			row = fmt.Sprint("bad ", i)
		} else {
			good = append(good, row)
		}
		all = append(all, row)
	}
	return all, good
}

func inBatches(input string) string {
	return "{batched: {child: " + input + ", policy: {count: 100, period: 50ms}}}"
}

func TestABadRowInAnOutageRepeatsNoNeighbour(t *testing.T) {
	t.Parallel()
	const fallback = `{fallback: [%s, {switch: {cases: [{check: '@fallback_error.has_suffix("[bad row]")', output: %s}, {output: {reject: '${! @fallback_error }'}}]}}]}`
	all, good := everyHundredthBad(2000)
	for _, byField := range []bool{true, false} {
		b, dead := startBroker(t, 1, nil), writeFile(t, "dead", "")
		// Some sends of each batch are stored, and the others fail at once, so that no reply is ever missed.
		server := standIn(t, queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.Redirect: 0.5}})
		output := outputTo(server, "dead_letter: "+toFile(dead))
		if !byField {
			output = fmt.Sprintf(fallback, outputTo(server), toFile(dead))
		}
		b.produce(1, all...)
		running := command{config: stream(b.input("max_yield_batch_bytes: 2KB"), output)}.start(t)
		running.says("queue_unavailable")
		server.Set(queuetest.Behaviour{})
		b.commits(len(all))
		running.signal(syscall.SIGTERM).exits(0)
		requireSameRows(t, good, server.Texts())
		assert.Len(t, distinct(linesOf(t, dead)), 20)
	}
}

func TestLettersToAFullDiskRepeatNoNeighbour(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	all, good := everyHundredthBad(2000)
	run := command{config: stream(inBatches(fileOf(t, all...)), outputTo(server, "dead_letter: "+toFile(fullDisk)))}.run(t, 1)
	requireSameRows(t, good, server.Texts())
	assert.Contains(t, run.stderr.String(), "no space left on device")
	assert.Contains(t, run.stderr.String(), "20 rejected (dead_letter_failed 20)")
}

func TestLettersGoToAnotherQueue(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	letters := outputWith("letters", byConnectionString(server.Account))
	run := command{config: stream(fileOf(t, "{}", "oops"), outputTo(server, "dead_letter: "+letters))}.run(t, 0)
	assert.Contains(t, run.stderr.String(), "2 rows read, 1 stored in 1 message, 1 dead-lettered")
	assert.Equal(t, []string{"{}"}, server.Remaining("events"))
	require.Len(t, server.Remaining("letters"), 1)
	assert.Regexp(t, `^\{"code":"not_json",.*"row":"oops"\}$`, server.Remaining("letters")[0])
}

func TestARunOfNothingButLettersFails(t *testing.T) {
	t.Parallel()
	output := outputTo(standIn(t, queuetest.Behaviour{}), "dead_letter: "+toFile(writeFile(t, "dead", "")))
	assert.Contains(t, command{config: stream(fileOf(t, "a,b", "1,2"), output)}.run(t, 1).stderr.String(), "Not one row was good")
}

func TestALetterGivesBackItsBytesKeyAndHeaders(t *testing.T) {
	t.Parallel()
	const row = `{"z":9007199254740993,"age":"old"}`
	b, server, dead := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{}), writeFile(t, "dead", "")
	b.produceRecords(&kgo.Record{Key: []byte("k\xff"), Value: []byte(row), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("abc")}}})
	command{config: stream(b.input(), outputTo(server, "column_types: {age: int}", "dead_letter: "+toFile(dead)))}.start(t)
	b.commits(1)

	again := fileInput(dead, "scanner: {dead_letters: {}}")
	command{config: stream(again, outputTo(server))}.run(t, 0)
	command{config: stream(again, outputTo(server), pipeline(`{mapping: 'root = {"key": @kafka_key.encode("hex"), "trace": @trace, "next": @kafka_offset + 1}'}`))}.run(t, 0)
	assert.Equal(t, []string{row, `{"key":"6bff","next":1,"trace":"abc"}`}, server.Texts())
}

func TestLettersGoRoundThroughSend(t *testing.T) {
	t.Parallel()
	server, dead := standIn(t, queuetest.Behaviour{}), filepath.Join(t.TempDir(), "rejected ${x}.jsonl")
	table := writeFile(t, "a.csv", "id,day\n1,2024-03-09\n2,03/04/2024\n")
	first := onAccount(server.Account, "send", table, "--queue", "events", "--dead-letters", dead, "--set", "column_types.day=date").run(t, 0)
	assert.Contains(t, first.stderr.String(), "1 stored in 1 message, 1 dead-lettered")

	// A row that has not been through its processors is never sent as it stands.
	unprocessed := `{"code":"processor_failed","error":"processor_failed: no","metadata":{},"row":"{\"secret\":1}"}`
	require.NoError(t, os.WriteFile(dead, []byte(lines(slices.Concat(linesOf(t, dead), []string{unprocessed}))), 0o600))
	second := onAccount(server.Account, "send", "--as", "dead_letters", dead, "--queue", "events", "--set", "column_types.day=date", "--set", "column_formats.day=%d/%m/%Y").run(t, 1)
	assert.Equal(t, []string{`{"id":"1","day":"2024-03-09"}`, `{"id":"2","day":"2024-04-03"}`}, server.Texts())
	assert.Equal(t, 1, strings.Count(second.stderr.String(), "processor_failed: "))
}
