package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// drained runs an input to its queue's end, and returns the rows that it gave.
func drained(t *testing.T, input string, status int) ([]string, *process) {
	t.Helper()
	path := writeFile(t, "received", "")
	run := command{config: stream(input, toFile(path))}.run(t, status)
	return linesOf(t, path), run
}

func TestTheOutputsBlockGivesBackItsRowsThroughAzurite(t *testing.T) {
	t.Parallel()
	rows := []string{`{"name":"Zoë 🚲 <a&b>]]>\r","n":9007199254740993}`, `{"name":"\"Doe\", Jo","n":null}`, `{"name":" ","n":-1}`}
	for _, format := range []string{"format: json", "format: raw", "format: text, columns: [name, n], column_types: {n: bigint}"} {
		for _, encoding := range []string{"message_encoding: none", "message_encoding: base64", "message_encoding: base64, compression: gzip"} {
			for _, pack := range []string{"pack: {enabled: false}", "pack: {enabled: true}"} {
				name, _ := newQueue(t, azurite.Account)
				block := outputWith(name, byConnectionString(azurite.Account), format, encoding, pack)
				command{config: stream(fileOf(t, rows...), block)}.run(t, 0)
				got, _ := drained(t, strings.Replace(block, "queue_name", untilEmpty+", queue_name", 1), 0)
				assert.ElementsMatch(t, rows, got, block)
			}
		}
	}
}

func TestTwoReadersLoseNothingThroughFaultsAndAKill(t *testing.T) {
	t.Parallel()
	server, rows := standIn(t, queuetest.Behaviour{Faults: mixedFaults(0.1)}), numbered(50_000)
	server.Put("events", rows...)
	mover := command{program: plainBinary, config: stream(inputFrom(server, "visibility_timeout_seconds: 3"), outputWith("moved", byConnectionString(server.Account)), withMetrics)}
	survivor, victim := mover.start(t), mover.start(t)
	until(t, func() bool {
		return survivor.scrape()["azure_queue_messages_deleted"] > 2000 && victim.scrape()["azure_queue_messages_deleted"] > 2000
	})
	victim.kill()
	require.Positive(t, server.Depth("events"))
	// In two steps, since a busy machine may take long over so many.
	until(t, func() bool { return server.Depth("events") < len(rows)/2 })
	until(t, func() bool { return server.Depth("events") == 0 })
	survivor.signal(syscall.SIGTERM).exits(0)
	requireSameRows(t, rows, distinct(server.Remaining("moved")))
}

func TestWorkOfThreeLeasesIsDeliveredOnceWithItsText(t *testing.T) {
	t.Parallel()
	name, queue := newQueue(t, azurite.Account)
	_, err := queue.EnqueueMessage(t.Context(), `{"slow":"a & b"}`, nil)
	require.NoError(t, err)
	refusals := make(chan int, 1)
	refusals <- http.StatusBadRequest
	work := startWorker(t, func(string) int {
		select {
		case status := <-refusals:
			// Refused after its renewals, so that the next delivery shows what they left of the text.
			time.Sleep(9 * time.Second)
			return status
		default:
			return http.StatusOK
		}
	})
	input := outputWith(name, byConnectionString(azurite.Account), "visibility_timeout_seconds: 3", untilEmpty)
	command{config: stream(input, work.output(), pipeline(`{mapping: 'root = "%s %v".format(content(), @queue_storage_dequeue_count)'}`))}.run(t, 0)
	assert.Equal(t, []string{`{"slow":"a & b"} 1`, `{"slow":"a & b"} 2`}, work.rows())
}

func TestAStopFinishesTheRowsUnderWayAndReleasesTheOthers(t *testing.T) {
	t.Parallel()
	server, finish := standIn(t, queuetest.Behaviour{}), make(chan struct{})
	server.Put("events", numbered(500)...)
	work := startWorker(t, func(string) int { <-finish; return http.StatusOK })
	running := command{config: stream(inputFrom(server), work.output())}.start(t)
	until(t, func() bool { return len(work.rows()) == 4 })
	hidden := func() int {
		return len(slices.DeleteFunc(server.Messages("events"), func(m queuetest.Message) bool { return m.Visible }))
	}
	assert.Less(t, hidden(), 100, "it leases little more than it can work off")

	running.signal(syscall.SIGTERM)
	// The engine holds a few rows beside those that the worker has.
	until(t, func() bool { return hidden() <= 8 })
	close(finish)
	running.exits(0)
	assert.Zero(t, hidden())
	requireSameRows(t, numbered(500), append(work.rows(), server.Remaining("events")...))
}

func TestABadMessageGoesWholeToThePoisonQueueOrStaysAndIsNamed(t *testing.T) {
	t.Parallel()
	fifty := "[" + strings.Join(append(slices.Repeat([]string{`{"n":1}`}, 49), `{"n":"x"}`), ",") + "]"
	for _, c := range []struct{ fields, good, bad, want string }{
		{"format: json", `{"n":2}`, "oops", "is not JSON"},
		{"message_encoding: base64", "eyJuIjoyfQ==", "{}", "is not base64"},
		{"pack: {enabled: true}, column_types: {n: int}", `[{"n":2}]`, fifty, "row 50"},
	} {
		server := standIn(t, queuetest.Behaviour{})
		server.Put("events", c.bad, c.good)
		rows, run := drained(t, inputFrom(server, c.fields, untilEmpty), 1)
		assert.Equal(t, []string{`{"n":2}`}, rows)
		require.Equal(t, []string{c.bad}, server.Remaining("events"))
		assert.Regexp(t, server.Messages("events")[0].ID+".*"+c.want, run.stderr.String())

		until(t, func() bool { return server.Messages("events")[0].Visible })
		server.Put("events", c.good)
		rows, _ = drained(t, inputFrom(server, c.fields, untilEmpty, "poison_queue: poison"), 0)
		assert.Equal(t, []string{`{"n":2}`}, rows)
		assert.Equal(t, []queuetest.Entry{{Queue: "poison", Text: c.bad, TTL: "-1"}}, server.Entries())
		assert.Zero(t, server.Depth("events"))
	}
}

func TestARejectedMessageIsNeverDeleted(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	server.Put("events", "{}")
	run := command{config: stream(inputFrom(server, untilEmpty, "max_dequeue_count: 2"), "{reject: not wanted}")}.run(t, 1)
	assert.Regexp(t, server.Messages("events")[0].ID+".*not wanted", run.stderr.String())
	assert.Zero(t, server.Stats().Deleted)
}

func TestAnOutageDownstreamPoisonsNothing(t *testing.T) {
	t.Parallel()
	source, destination := standIn(t, queuetest.Behaviour{}), standIn(t, down)
	source.Put("events", numbered(100)...)
	input := inputFrom(source, "poison_queue: poison", "max_dequeue_count: 1", "visibility_timeout_seconds: 2")
	running := command{config: stream(input, outputTo(destination, "operation_timeout_ms: 200"), withMetrics)}.start(t)
	until(t, func() bool { return source.Stats().Updated > 200 })
	destination.Set(queuetest.Behaviour{})
	until(t, func() bool { return source.Depth("events") == 0 })
	assert.Empty(t, source.Remaining("poison"))
	requireSameRows(t, numbered(100), distinct(destination.Texts()))
	metrics := running.scrape()
	for _, name := range []string{"messages_received", "messages_deleted", "messages_poisoned", "leases_lost", "depth"} {
		assert.Contains(t, metrics, "azure_queue_"+name)
	}
}

func TestATokenThatMayOnlyProcessStillReads(t *testing.T) {
	t.Parallel()
	name, queue := newQueue(t, azurite.Account)
	command{config: stream(fileOf(t, sample...), outputWith(name, byConnectionString(azurite.Account)))}.run(t, 0)
	path, input := writeFile(t, "received", ""), outputWith(name, bySAS(azurite.Endpoint, sasFor(name, "p")), untilEmpty, "visibility_timeout_seconds: 6")
	run := command{config: stream(input, toFile(path), pipeline(`{sleep: {duration: '${! if this.age == 30 { "2500ms" } else { "0s" } }'}}`))}.run(t, 0)
	assert.ElementsMatch(t, sample, linesOf(t, path))
	assert.Equal(t, 1, strings.Count(run.output(), "may not update messages"))
	assert.Empty(t, receive(t, queue))
}

func TestTheInputNamesAWrongDestinationAndLeaksNothing(t *testing.T) {
	t.Parallel()
	token := sasFor("events", "rpu")
	echo := func(operation queuetest.Operation) queuetest.Behaviour {
		return queuetest.Behaviour{Always: queuetest.Echo, Only: []queuetest.Operation{operation}}
	}
	for _, c := range []struct {
		want      string
		behaviour queuetest.Behaviour
	}{
		{"auth_failed: the service refused the credential", queuetest.Behaviour{Key: queuetest.WrongKey}},
		{"queue_not_found: there is no queue", queuetest.Behaviour{NoQueue: true}},
		{"timeout: gave up", echo(queuetest.OpReceive)},
		{"was delivered, but not deleted", echo(queuetest.OpDelete)},
	} {
		server := standIn(t, c.behaviour)
		for _, credential := range []string{bySAS(server.Endpoint, token), byKey(server.Endpoint, queuetest.AccountKey)} {
			server.Put("events", "{}")
			config := stream(outputWith("events", credential, untilEmpty, "operation_timeout_ms: 700"), "{drop: {}}")
			seen := command{config: config, flags: []string{"--log.level", "trace"}, env: []string{"AZURE_SDK_GO_LOGGING=all"}}.run(t, 1).output()
			assert.Contains(t, seen, c.want)
			assertHides(t, seen, signatureOf(token), queuetest.AccountKey)
			assert.NotContains(t, seen, "SharedKey "+queuetest.AccountName)
		}
	}
}

func TestAWorkloadIdentityReadsAndSends(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	env := append(entraEnv(t, queuetest.StartAuthority(certificate, time.Hour)),
		"AZURE_TENANT_ID="+queuetest.TenantID, "AZURE_FEDERATED_TOKEN_FILE="+writeFile(t, "token", queuetest.FederatedToken))
	credential := func(more string) string {
		return fmt.Sprintf("authentication_type: entra_id, endpoint: %q, entra_id: {client_id: %s, %s}", server.Endpoint, queuetest.ClientID, more)
	}
	server.Put("events", sample...)
	run := command{config: stream(outputWith("events", credential(""), untilEmpty), outputWith("moved", credential("tenant_id: "+queuetest.TenantID))), env: env}.run(t, 0)
	assert.ElementsMatch(t, sample, server.Remaining("moved"))
	assertHides(t, run.output(), queuetest.FederatedToken)
}
