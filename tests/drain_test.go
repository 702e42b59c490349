package tests

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// closedPipe is what a command writes to once head has ended.
func closedPipe(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	t.Cleanup(func() { _ = writer.Close() })
	return writer
}

var oddTexts = []string{"", " ", "not json", "two\nlines\r\n", "\uFEFF{ \"a\" : 1.0 }", "<&>]]>\t🚲", `{"$blob":"x"}`, rowOfSize(0, 65_536)}

func TestMoveKeepsEveryTextByteForByte(t *testing.T) {
	t.Parallel()
	from, to := standIn(t, queuetest.Behaviour{}), standIn(t, queuetest.Behaviour{NoQueue: true})
	from.Put("events", oddTexts...)
	move := onAccount(from.Account, "move", "--queue", "events", "--to", "events", "--to-connection-string-env", "OTHER")
	move.env = append(move.env, "OTHER="+to.ConnectionString())
	assert.Contains(t, move.run(t, 1).stderr.String(), "add --create-queue")
	for _, message := range from.Messages("events") {
		assert.True(t, message.Visible)
	}

	move.args = append(move.args, "--create-queue")
	move.run(t, 0)
	requireSameRows(t, oddTexts, to.Remaining("events"))
	assert.Zero(t, from.Depth("events"))
}

func TestMoveLosesNothingToAKill(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{Latency: 5 * time.Millisecond}), numbered(5000)
	server.Put("events", rows...)
	move := onAccount(server.Account, "move", "--queue", "events", "--to", "moved")
	killed := move.start(t)
	until(t, func() bool { return server.Stats().Deleted > 500 })
	killed.kill()
	require.Positive(t, server.Depth("events"))

	// Past the leases of the process that was killed, once its last requests are over.
	time.Sleep(100 * time.Millisecond)
	server.Set(queuetest.Behaviour{ClockOffset: time.Minute})
	move.run(t, 0)
	requireSameRows(t, rows, distinct(server.Remaining("moved")))
	assert.Zero(t, server.Depth("events"))
}

func TestReceiveDeletesNothingThatItCouldNotWrite(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile(fullDisk, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer full.Close()
	for want, stdout := range map[string]*os.File{"broken pipe": closedPipe(t), "no space left": full} {
		server := standIn(t, queuetest.Behaviour{})
		server.Put("events", numbered(300)...)
		receive := onAccount(server.Account, "receive", "--queue", "events")
		receive.stdout = stdout
		assert.Contains(t, receive.run(t, 1).stderr.String(), want)
		requireSameRows(t, numbered(300), splitLines(onAccount(server.Account, "receive", "--queue", "events").run(t, 0).stdout.String()))
	}
}

func TestReceiveQuotesWithJSON(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	server.Put("events", "", "two\nlines", `"`)
	received := onAccount(server.Account, "receive", "--queue", "events", "--json").run(t, 0).stdout.String()
	assert.ElementsMatch(t, []string{`""`, `"two\nlines"`, `"\""`}, splitLines(received))
}

func TestReceiveLeavesAMessageThatALineWouldSpoil(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	onAccount(server.Account, "send", writeFile(t, "a.jsonl", "{}"), "--queue", "events", "--gzip").run(t, 0)
	run := onAccount(server.Account, "receive", "--queue", "events", "--base64").run(t, 1)
	assert.Contains(t, run.stderr.String(), "add --gzip")
	assert.Empty(t, run.stdout.String())
	assert.Equal(t, 1, server.Depth("events"))
}
