package tests

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const (
	largeRows = "large_rows: {container: large}"
	gzipping  = "compression: gzip, message_encoding: base64"
	packing   = "pack: {enabled: true}"
)

func pointerTo(name, row string) string {
	return fmt.Sprintf(`{"$blob":%q,"bytes":%d,"sha256":"%x"}`, name, len(row), sha256.Sum256([]byte(row)))
}

func blobName(row string) string { return fmt.Sprintf("events/%x", sha256.Sum256([]byte(row))) }

func TestRowsOfEverySizePassUnchangedThroughFaults(t *testing.T) {
	t.Parallel()
	rows := []string{rowOfSize(0, 16<<20), noisyRow(1, 16<<20), pointerTo("a row that only looks like one", "")}
	for i, size := range []int{100, 1000, 49_000, 65_536, 65_537, 200_000, 3 << 20} {
		for j := range 6 {
			rows = append(rows, rowOfSize(10*i+j, size), noisyRow(10*i+j, size))
		}
	}
	for _, fields := range []string{largeRows, strings.Join([]string{largeRows, gzipping, packing}, ", ")} {
		server, path := standIn(t, queuetest.Behaviour{Faults: mixedFaults(0.1)}), writeFile(t, "received", "")
		server.Blobs.Set(queuetest.Behaviour{Faults: mixedFaults(0.1)})
		command{program: plainBinary, config: stream(fileOf(t, rows...), outputTo(server, fields))}.run(t, 0)
		command{program: plainBinary, config: stream(inputFrom(server, fields, untilEmpty, "visibility_timeout_seconds: 5"), toFile(path))}.run(t, 0)
		requireSameRows(t, rows, distinct(linesOf(t, path)))
		assert.Empty(t, server.EarlyPointers())
		assert.Zero(t, server.Depth("events"))
	}
}

func TestABadPointerOrABombIsABadMessage(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	server.Blobs.Put("large", "altered", []byte(`{"n":2}`))
	server.Blobs.Put("private", "row", []byte(`{"n":1}`))
	messages := map[string]string{
		"expands to more than 16 MiB": gzipped(rowOfSize(0, 40<<20)),
		"is not in":                   pointerTo("missing", `{"n":1}`),
		"has been altered":            pointerTo("altered", `{"n":1}`),
		"lead out of the container":   pointerTo("../private/row", `{"n":1}`),
	}
	for _, message := range messages {
		server.Put("events", base64.StdEncoding.EncodeToString([]byte(message)))
	}
	rows, run := drained(t, inputFrom(server, largeRows, gzipping, untilEmpty), 1)
	assert.Empty(t, rows)
	for want := range messages {
		assert.Regexp(t, `queue events message \S+: bad_message: .*`+want, run.stderr.String())
	}
	assert.Equal(t, 4, server.Depth("events"))
	assert.Equal(t, 2, server.Blobs.Stats().Operations[queuetest.OpGetBlob])
}

func TestABlobServiceThatIsDownIsAnOutage(t *testing.T) {
	t.Parallel()
	server, row, dead := standIn(t, queuetest.Behaviour{}), noisyRow(0, 100_000), writeFile(t, "dead", "")
	const quick = "operation_timeout_ms: 300"
	server.Blobs.Set(down)
	run := command{config: stream(fileOf(t, row), outputTo(server, largeRows, quick, "dead_letter: "+toFile(dead)))}.run(t, 1)
	assert.Contains(t, run.stderr.String(), "timeout: gave up on "+server.BlobEndpoint)
	assert.Empty(t, linesOf(t, dead))
	assert.Empty(t, server.Texts())

	server.Blobs.Put("large", "row", []byte(row))
	server.Put("events", pointerTo("row", row))
	path := writeFile(t, "received", "")
	command{config: stream(inputFrom(server, largeRows, quick, "poison_queue: poison", "max_dequeue_count: 1"), toFile(path))}.start(t).says("gave up on")
	server.Blobs.Set(queuetest.Behaviour{})
	until(t, func() bool { return server.Depth("events") == 0 })
	requireSameRows(t, []string{row}, linesOf(t, path))
	assert.Empty(t, server.Remaining("poison"))
}

func TestTheCommandsKnowOfLargeRows(t *testing.T) {
	t.Parallel()
	server, row := standIn(t, queuetest.Behaviour{}), noisyRow(0, 100_000)
	config := stream(fileOf(t, row), outputTo(server, largeRows))
	assert.Equal(t, pointerTo(blobName(row), row)+"\n", command{verb: "preview", config: config, stdin: strings.NewReader(row)}.run(t, 0).stdout.String())
	assert.Zero(t, server.Blobs.Stats().Requests)

	command{config: config}.run(t, 0)
	require.Equal(t, []string{pointerTo(blobName(row), row)}, server.Texts())
	requireSameRows(t, []string{row}, splitLines(command{verb: "peek", config: config}.run(t, 0).stdout.String()))
	assert.Regexp(t, `container: +exists`, command{verb: "check", config: config}.run(t, 0).stdout.String())
	server.Blobs.Set(queuetest.Behaviour{NoContainer: true})
	assert.Contains(t, command{verb: "check", config: config}.run(t, 1).stdout.String(), "container_not_found")
}
