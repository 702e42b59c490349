package tests

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// endless is a stream that is no file run, so nothing gives up on it.
const endless = `{generate: {interval: 20ms, mapping: 'root.id = counter()'}}`

func TestNoRowIsLostThroughMixedFaults(t *testing.T) {
	t.Parallel()
	faults := mixedFaults(0.2)
	faults[queuetest.Stall] = 0.001
	server, rows := standIn(t, queuetest.Behaviour{Faults: faults}), numbered(20_000)
	run := command{program: plainBinary, config: stream(fileOf(t, rows...), outputTo(server))}.run(t, 0)

	// So the only duplicates are the rows whose reply was lost.
	requireSameRows(t, rows, answered(server))
	assert.Greater(t, server.Stats().Sends, 24_000)
	assert.Contains(t, run.stdout.String(), "retries: ")
	assert.Less(t, strings.Count(run.stdout.String(), "\n"), 30, "faults are summed up")
}

func TestFaultsCauseNoRace(t *testing.T) {
	t.Parallel()
	for _, fields := range []string{"", "format: raw, pack: {enabled: true, max_rows: 3}"} {
		server, rows := standIn(t, queuetest.Behaviour{Faults: mixedFaults(0.2)}), numbered(1000)
		command{config: stream(fileOf(t, rows...), outputTo(server, fields)), flags: []string{"--log.level", "error"}}.run(t, 0)
		requireSameRows(t, rows, strings.Split(strings.Join(answered(server), "\n"), "\n"))
	}
}

func TestBatchesFillTheSlotsAndNeverExceedThem(t *testing.T) {
	t.Parallel()
	input := writeFile(t, "a.csv", "a,b\n"+strings.Repeat("1,2\n", 500))
	for _, batchCount := range []string{"500", "30"} {
		server := standIn(t, queuetest.Behaviour{Latency: time.Second})
		command{program: plainBinary, config: stream(csvInput(input, "batch_count: "+batchCount), outputTo(server))}.run(t, 0)
		assert.Equal(t, 500, server.Stats().Stored)
		assert.Equal(t, 100, server.Stats().MostInFlight)
	}
}

func TestThrottlingSlowsTheOutputDown(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{Cap: 300, Latency: 5 * time.Millisecond}), numbered(2500)
	command{program: plainBinary, config: stream(fileOf(t, rows...), outputTo(server))}.run(t, 0)
	requireSameRows(t, rows, server.Texts())
	// Back-off alone has over half of all requests refused.
	assert.Less(t, server.Stats().Throttled, len(rows)/3)
}

func TestBadRowsOfABatchReachTheFallbackWithTheirCodes(t *testing.T) {
	t.Parallel()
	server, good := standIn(t, queuetest.Behaviour{}), numbered(50)
	rows := slices.Insert(slices.Clone(good), 10, "oops", rowOfSize(0, 70_000), `{"fail":true}`)
	input := fmt.Sprintf(`{batched: {child: %s, policy: {count: %d, period: 1m}}, processors: [{mapping: 'root = if content().contains("fail") { throw("no") }'}]}`, fileOf(t, rows...), len(rows))
	deadLetters := writeFile(t, "dead", "")
	output := fmt.Sprintf(`{fallback: [%s, {file: {path: %q}, processors: [{mapping: 'root = @fallback_error.split(":").0'}]}]}`, outputTo(server), deadLetters)
	run := command{config: stream(input, output)}.run(t, 0)

	requireSameRows(t, good, server.Texts())
	codes, err := os.ReadFile(deadLetters)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"not_json", "too_large", "processor_failed"}, strings.Fields(string(codes)))
	assert.Regexp(t, `level=error msg="Closed: 50 rows sent in 50 messages, 0 skipped, 3 rejected`, run.stdout.String())
}

func TestAHealthyRunIsQuiet(t *testing.T) {
	t.Parallel()
	run := command{config: stream(fileOf(t, numbered(200)...), outputTo(standIn(t, queuetest.Behaviour{}))), flags: []string{"--log.level", "warn"}}.run(t, 0)
	assert.Regexp(t, `^Done after \S+: 200 rows read, 200 stored in 200 messages\n$`, run.output())
}

func TestRowsWaitForTheProbeAndThenFlow(t *testing.T) {
	t.Parallel()
	server, deadLetters := standIn(t, queuetest.Behaviour{NoQueue: true}), writeFile(t, "dead", "")
	running := command{config: stream(endless, fmt.Sprintf("{fallback: [%s, {file: {path: %q}}]}", outputTo(server), deadLetters))}.start(t)
	until(t, func() bool {
		status, body := running.get("/ready")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "queue_not_found")
	})
	until(t, func() bool { return server.Stats().Requests >= 3 })
	assert.Zero(t, server.Stats().Sends)

	server.Set(queuetest.Behaviour{})
	until(t, func() bool { return slices.Contains(server.Texts(), `{"id":1}`) })
	status, _ := running.get("/ready")
	assert.Equal(t, http.StatusOK, status)
	running.signal(syscall.SIGTERM).exits(0)
	assert.Equal(t, 1, strings.Count(running.output(), "Failed to connect"))
	dead, err := os.ReadFile(deadLetters)
	require.NoError(t, err)
	assert.Empty(t, dead)
}

func TestAStreamCarriesOnAfterAnOutage(t *testing.T) {
	t.Parallel()
	for code, outage := range map[string]queuetest.Behaviour{
		"timeout":         {Always: queuetest.Stall},
		"auth_failed":     {Key: queuetest.WrongKey},
		"queue_not_found": {NoQueue: true},
	} {
		t.Run(code, func(t *testing.T) {
			server := standIn(t, queuetest.Behaviour{})
			running := command{config: stream(`{generate: {count: 40, interval: 50ms, mapping: 'root.id = counter()'}}`, outputTo(server, "operation_timeout_ms: 1000"))}.start(t)
			until(t, func() bool { return server.Stats().Stored > 0 })
			server.Set(outage)
			running.says(code + ": ")
			server.Set(queuetest.Behaviour{})
			running.exits(0)
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(server.Texts()))), 40)
		})
	}
}

func TestSIGTERMDrainsTheSendsUnderWay(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{Latency: time.Second})
	running := command{config: stream(fileOf(t, numbered(5000)...), outputTo(server, "max_in_flight: 10"))}.start(t)
	until(t, func() bool { return server.Stats().Sends >= 10 })
	running.signal(syscall.SIGTERM).exits(1)

	stored := server.Stats().Stored
	assert.Regexp(t, fmt.Sprintf(`Interrupted after .* %d stored in .* the first at \S+ line %d, 1 source not read to the end`, stored, stored+1), running.stderr.String())
	assert.Contains(t, running.stdout.String(), fmt.Sprintf("Closed: %d rows sent", stored))
}

func TestSIGTERMLeavesStalledSendsUnacknowledged(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.Stall: 1}})
	running := command{config: stream(fileOf(t, numbered(5)...), outputTo(server, "operation_timeout_ms: 3600000"), "shutdown_timeout: 4s")}.start(t)
	until(t, func() bool { return server.Stats().Sends == 5 })
	running.signal(syscall.SIGTERM).exits(1)
	assert.Contains(t, running.stderr.String(), "0 stored in 0 messages, 5 unacknowledged")
	assert.NotContains(t, running.output(), "stack trace")
}

func TestASecondSignalDoesNotWaitForTheDrain(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.Stall: 1}})
	running := command{config: stream(fileOf(t, "{}"), outputTo(server, "operation_timeout_ms: 3600000"), "shutdown_timeout: 2h")}.start(t)
	until(t, func() bool { return server.Stats().Sends > 0 })
	running.signal(os.Interrupt).says("Received SIGINT")
	time.Sleep(time.Second) // Any sooner, and it could pass for an echo of the first.
	assert.Contains(t, running.signal(os.Interrupt).exits(1).stderr.String(), "1 unacknowledged")
}

func TestSIGTERMDoesNotWaitForAnOutputThatNeverStarted(t *testing.T) {
	t.Parallel()
	running := command{config: stream(endless, outputTo(standIn(t, queuetest.Behaviour{NoQueue: true})), "shutdown_timeout: 1h")}.start(t)
	running.says("queue_not_found")
	running.signal(syscall.SIGTERM).exits(0)
}

func TestASilentPipeNeitherHoldsRowsNorBlocksShutdown(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	running := command{config: stream(stdinInput, outputTo(server, "pack: {enabled: true}")), stdin: reader}.start(t)
	_, err = io.WriteString(writer, "{\"a\":1}\n")
	require.NoError(t, err)
	until(t, func() bool { return server.Stats().Stored == 1 })
	assert.Contains(t, running.signal(os.Interrupt).exits(1).stderr.String(), "Interrupted")
}

func TestManyOutputsShareAThousandSends(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{Latency: time.Second})
	outputs := strings.Join(slices.Repeat([]string{outputTo(server)}, 50), ", ")
	command{program: plainBinary, config: stream(fileOf(t, numbered(4000)...), "{broker: {pattern: round_robin, outputs: ["+outputs+"]}}")}.run(t, 0)
	requireSameRows(t, numbered(4000), distinct(server.Texts()))
	assert.LessOrEqual(t, server.Stats().MostInFlight, 1100)
}
