package tests

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// The functions below write YAML in flow style, which nests without indentation.

func stream(input, output string, more ...string) string {
	return fmt.Sprintf("input: %s\noutput: %s\n%s", input, output, strings.Join(more, "\n"))
}

func fileInput(path string, fields ...string) string {
	return fmt.Sprintf("{file: {paths: [%q], %s}}", path, strings.Join(fields, ", "))
}

func fileOf(t *testing.T, rows ...string) string {
	return fileInput(writeFile(t, "rows.jsonl", lines(rows)))
}

const stdinInput = "{stdin: {}}"

func outputWith(queue, credential string, fields ...string) string {
	return fmt.Sprintf("{azure_queue_storage_seatunnel: {queue_name: %s, %s, %s}}", queue, credential, strings.Join(fields, ", "))
}

func outputTo(server *queuetest.StandIn, fields ...string) string {
	return outputWith("events", byConnectionString(server.Account), fields...)
}

func byConnectionString(account queuetest.Account) string {
	return fmt.Sprintf("authentication_type: connection_string, connection_string: %q", account.ConnectionString())
}

func byKey(endpoint, key string) string {
	return fmt.Sprintf("authentication_type: shared_key, endpoint: %q, account_name: %s, account_key: %q", endpoint, queuetest.AccountName, key)
}

func bySAS(endpoint, token string) string {
	return fmt.Sprintf("authentication_type: sas_token, endpoint: %q, sas_token: %q", endpoint, token)
}

func sasFor(queue, permissions string) string {
	return queuetest.SAS(queue, permissions, time.Now().Add(time.Hour))
}

func lines(rows []string) string { return strings.Join(rows, "\n") + "\n" }

func rowOfSize(id, size int) string {
	row := fmt.Sprintf(`{"id":%d,"pad":"`, id)
	return row + strings.Repeat("x", max(0, size-len(row)-2)) + `"}`
}

func numbered(count int) []string {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = rowOfSize(i, 0)
	}
	return rows
}

// requireSameRows compares in any order, in less than quadratic time, and prints little on failure.
func requireSameRows(t *testing.T, want, got []string) {
	t.Helper()
	want, got = slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))
	for i := range min(len(want), len(got)) {
		require.True(t, want[i] == got[i], "of %d rows wanted and %d found, number %d is %.80q, not %.80q", len(want), len(got), i, got[i], want[i]) //nolint:testifylint // Equal would print both whole
	}
	require.Equal(t, len(want), len(got)) //nolint:testifylint // Len would print every row
}

// answered returns the stored texts whose 201 reached the client.
func answered(server *queuetest.StandIn) (texts []string) {
	for _, entry := range server.Entries() {
		if !entry.ReplyLost {
			texts = append(texts, entry.Text)
		}
	}
	return texts
}

// mixedFaults spoils about the given share of the sends.
func mixedFaults(share float64) map[queuetest.Fault]float64 {
	return map[queuetest.Fault]float64{
		queuetest.Busy: share / 4, queuetest.InternalError: share / 4,
		queuetest.ResetBefore: share / 4, queuetest.ResetAfter: share / 4,
	}
}

// inputFrom reads the queue "events". The input has the output's name and fields.
func inputFrom(server *queuetest.StandIn, fields ...string) string {
	return outputTo(server, fields...)
}

const untilEmpty = "stop_when_empty: true"

func toFile(path string) string { return fmt.Sprintf("{file: {path: %q}}", path) }

func pipeline(processors ...string) string {
	return "pipeline: {processors: [" + strings.Join(processors, ", ") + "]}"
}

func linesOf(t *testing.T, path string) []string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return splitLines(string(content))
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// noisyRow is one that gzip can hardly shrink.
func noisyRow(id, size int) string {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(id)}).Read(noise)
	row := fmt.Sprintf(`{"id":%d,"pad":"`, id)
	return row + base64.StdEncoding.EncodeToString(noise)[:size-len(row)-2] + `"}`
}

// down is an outage that spares the start-up probe.
var down = queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.ResetBefore: 1}}

// worker is an HTTP server that keeps the rows that it is sent.
type worker struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func startWorker(t *testing.T, answer func(row string) (status int)) *worker {
	w := &worker{}
	w.Server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		row, _ := io.ReadAll(request.Body)
		w.mu.Lock()
		w.seen = append(w.seen, string(row))
		w.mu.Unlock()
		reply.WriteHeader(answer(string(row)))
	}))
	t.Cleanup(w.Close)
	return w
}

func (w *worker) rows() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.seen)
}

func (w *worker) output() string {
	return fmt.Sprintf("{http_client: {url: %q, retries: 0, timeout: 5m, max_in_flight: 4}}", w.URL)
}
