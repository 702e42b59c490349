package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func TestALoadThatIsKilledTenTimesMissesNothing(t *testing.T) {
	t.Parallel()
	const count, perSecond = 200_000, 10_000
	var table strings.Builder
	rows := numbered(count / 2)
	plain := writeFile(t, "b.jsonl", lines(rows))
	for id := range count / 2 {
		fmt.Fprintf(&table, "%d,\"two\nlines\"\n", id)
		rows = append(rows, fmt.Sprintf(`{"id":"%d","text":"two\nlines"}`, id))
	}
	server := standIn(t, queuetest.Behaviour{Cap: perSecond})
	send := onAccount(server.Account, "send", writeFile(t, "a.csv.gz", gzipped("id,text\n"+table.String())), plain, "--queue", "events", "--checkpoint", filepath.Join(t.TempDir(), "load"))
	send.program = plainBinary

	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		running, killAt := send.start(t), server.Stats().Stored+random.IntN(18_000)
		until(t, func() bool { return server.Stats().Stored >= killAt })
		running.kill()
	}
	assert.Regexp(t, `200000 rows read \(\d+ by earlier runs\), 200000 stored`, send.run(t, 0).stderr.String())
	requireSameRows(t, rows, distinct(server.Texts()))
	stored := server.Stats().Stored
	assert.Less(t, stored-count, 10*perSecond)

	send.run(t, 0)
	assert.Equal(t, stored, server.Stats().Stored, "a finished job sends nothing")
}

func TestAnInterruptedLoadPrintsHowToGoOnAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{Latency: 200 * time.Millisecond}), numbered(5000)
	path := writeFile(t, "it's.jsonl", "oops\n"+lines(rows))
	send := onAccount(server.Account, "send", path, "--queue", "events", "--checkpoint", path+".checkpoint")
	running := send.start(t)
	until(t, func() bool { return server.Stats().Stored > 300 })
	assert.Contains(t, send.run(t, 1).stderr.String(), "is in use by another run")
	require.NoError(t, running.cmd.Process.Signal(syscall.SIGINT))
	_, again, found := strings.Cut(running.exits(1).stderr.String(), "To go on from here, run: ")
	require.True(t, found)

	server.Set(queuetest.Behaviour{})
	// The status covers the whole job, and so the bad row that the first run met.
	resumed := command{program: "/bin/sh", args: []string{"-c", again}, env: send.env}.run(t, 1)
	assert.Regexp(t, `5001 rows read .*, 5000 stored in 5000 messages, 1 rejected`, resumed.stderr.String())
	requireSameRows(t, rows, server.Texts())
}

func TestACheckpointThatDoesNotFitIsAnErrorAndNothingIsSent(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(checkpoint, table string) (string, string){
		"is cut short":           func(c, _ string) (string, string) { return c[:len(c)/2], "" },
		"is not a checkpoint":    func(string, string) (string, string) { return "", "" },
		"from a later release":   func(c, _ string) (string, string) { return strings.Replace(c, `"version":1`, `"version":2`, 1), "" },
		"before it changed":      func(c, table string) (string, string) { return c, table + "3,Cy\n" },
		"is for a load to other": func(c, _ string) (string, string) { return strings.Replace(c, `"events"`, `"other"`, 1), "" },
	} {
		const table = "id,name\n1,Ann\n2,Bo\n"
		server, path := standIn(t, queuetest.Behaviour{}), writeFile(t, "a.csv", table)
		load := command{config: stream(csvInput(path, "checkpoint: "+path+".checkpoint"), outputTo(server))}
		load.run(t, 0)
		checkpoint, changed := spoil(linesOf(t, path+".checkpoint")[0], table)
		require.NoError(t, os.WriteFile(path+".checkpoint", []byte(checkpoint), 0o600))
		if changed != "" {
			require.NoError(t, os.WriteFile(path, []byte(changed), 0o600))
		}
		assert.Contains(t, load.run(t, 1).stderr.String(), want)
		assert.Equal(t, 2, server.Stats().Stored)
		assert.Equal(t, splitLines(checkpoint), linesOf(t, path+".checkpoint"))
	}
}

func TestACheckpointOfFormatVersionOneOpens(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{}), numbered(5)
	path := writeFile(t, "a.jsonl", lines(rows))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Date(2024, 3, 9, 7, 5, 0, 0, time.UTC)))
	checkpoint := writeFile(t, "checkpoint", fmt.Sprintf(`{"version":1,"queues":"events","settings":{"scanner":"{\"lines\":{}}"},
		"files":[{"path":%q,"size":90,"modified":"2024-03-09T07:05:00Z","read":4,"open":[2],"ended":false,"has_rejected":false}],
		"stored":3,"dead_lettered":0,"elsewhere":0,"blank":0,"rejected":{},"messages":3}`, path))
	run := onAccount(server.Account, "send", path, "--queue", "events", "--checkpoint", checkpoint).run(t, 0)
	assert.Contains(t, run.stderr.String(), "5 rows read (3 by earlier runs), 5 stored")
	requireSameRows(t, []string{rows[1], rows[4]}, server.Texts())
}

func TestAFinishedLoadThatDeletedItsFileEndsWell(t *testing.T) {
	t.Parallel()
	server, path := standIn(t, queuetest.Behaviour{}), writeFile(t, "rows.jsonl", lines(numbered(5)))
	load := command{config: stream(fileInput(path, "delete_on_finish: true", "checkpoint: "+path+".checkpoint"), outputTo(server))}
	load.run(t, 0)
	assert.NoFileExists(t, path)
	assert.Contains(t, load.run(t, 0).stderr.String(), "5 rows read (5 by earlier runs)")
	requireSameRows(t, numbered(5), server.Texts())
}
