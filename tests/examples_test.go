package tests

import (
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

var sample = []string{`{"name":"alice","age":30}`, `{"name":"Doe, Jo","age":41}`, `{"name":"Zoë 🚲 <zoe@example.com>","age":27}`}

func accountEnv(account queuetest.Account, queue string, more ...string) []string {
	return append([]string{
		"QUEUE_NAME=" + queue, "AZURE_STORAGE_CONNECTION_STRING=" + account.ConnectionString(), "AZURE_QUEUE_ENDPOINT=" + account.Endpoint,
		"AZURE_STORAGE_ACCOUNT=" + queuetest.AccountName, "AZURE_STORAGE_KEY=" + queuetest.AccountKey, "AZURE_STORAGE_SAS_TOKEN=" + sasFor(queue, "a"),
	}, more...)
}

func TestEveryShippedConfigLintsWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	assert.Empty(t, command{verb: "lint", flags: []string{"--skip-env-var-check", "--deprecated"}, config: "config/*.yaml"}.run(t, 0).output())
}

func TestTheFileExamples(t *testing.T) {
	t.Parallel()
	var encoded []string
	for _, row := range sample {
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(row)))
	}
	for config, want := range map[string][]string{
		"json_connection_string": sample,
		"text_shared_key":        {"alice|30", "Doe, Jo|41", "Zoë 🚲 <zoe@example.com>|27"},
		"base64_sas_token":       encoded,
		"csv_typed":              {`{"name":"alice","age":30,"joined":"2024-03-09","balance":10.5}`, `{"name":"Doe, Jo","age":41,"joined":"2023-11-30","balance":null}`},
	} {
		name, queue := newQueue(t, azurite.Account)
		command{config: "config/" + config + ".yaml", env: accountEnv(azurite.Account, name)}.run(t, 0)
		assert.ElementsMatch(t, want, receive(t, queue), config)
	}
}

func TestThePackedExample(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	env := append(entraEnv(t, queuetest.StartAuthority(certificate, time.Hour)), "INPUT_FILE="+writeFile(t, "row", sample[0]),
		"AZURE_TENANT_ID="+queuetest.TenantID, "AZURE_CLIENT_ID="+queuetest.ClientID, "AZURE_CLIENT_SECRET="+queuetest.ClientSecret)
	command{config: "config/packed_entra_id.yaml", env: accountEnv(server.Account, "events", env...)}.run(t, 0)
	assert.Equal(t, []queuetest.Entry{{Queue: "events", Text: "[" + sample[0] + "]", TTL: "2592000"}}, server.Entries())
}

func TestTheDeadLetterExample(t *testing.T) {
	t.Parallel()
	server, deadLetters := standIn(t, queuetest.Behaviour{}), writeFile(t, "dead", "")
	input := writeFile(t, "rows", "{}\noops\n{\"v\":\"\xe9\"}\n")
	command{config: "config/dead_letter.yaml", env: accountEnv(server.Account, "events", "INPUT_FILE="+input, "DEAD_LETTER_FILE="+deadLetters)}.run(t, 0)
	assert.Equal(t, []string{"{}"}, server.Texts())
	dead, err := os.ReadFile(deadLetters)
	require.NoError(t, err)
	assert.Regexp(t, `\{"code":"not_json","error":"not_json: .*"line":2,.*"row":"oops"\}`, string(dead))
	assert.Regexp(t, `\{"code":"invalid_utf8",.*"line":3,.*"row_base64":"eyJ2Ijoi6SJ9"\}`, string(dead))
}

func TestTheRoutingExample(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	input := writeFile(t, "rows", lines(append(numbered(101), `{"kind":"alert"}`, "oops")))
	run := command{config: "config/routing_and_sharding.yaml", env: accountEnv(server.Account, "events", "INPUT_FILE="+input)}.run(t, 1)
	assert.Contains(t, run.stderr.String(), "line 103: not_json")
	counts := map[string]int{}
	for _, entry := range server.Entries() {
		counts[entry.Queue]++
	}
	assert.Equal(t, map[string]int{"events-alerts": 1, "events-0": 51, "events-1": 50}, counts)
}

func TestTheEventHubsExample(t *testing.T) {
	t.Parallel()
	login := plain.Auth{User: "$ConnectionString", Pass: "Endpoint=sb://hub.test/;SharedAccessKeyName=listen;SharedAccessKey=a2V5"}
	b := startBroker(t, 1, []kfake.Opt{kfake.TLS(certificate.ServerConfig()), kfake.EnableSASL(), kfake.Superuser("PLAIN", login.User, login.Pass)},
		kgo.DialTLSConfig(&tls.Config{RootCAs: certificate.Pool(), MinVersion: tls.VersionTLS12}), kgo.SASL(login.AsMechanism()))
	b.produce(1, sample...)
	name, queue := newQueue(t, azurite.Account)
	command{
		config: "config/event_hubs.yaml",
		flags:  []string{"--set", "input.redpanda.tls.root_cas_file=" + certificate.CertFile},
		env:    accountEnv(azurite.Account, name, "EVENT_HUBS_BROKER="+b.address, "EVENT_HUB_NAME="+topic, "KAFKA_GROUP="+group, "EVENT_HUBS_CONNECTION_STRING="+login.Pass),
	}.start(t)
	b.commits(3)
	assert.ElementsMatch(t, sample, receive(t, queue))
}

func TestTheQueueToFileExampleUndoesThePackedGzipOne(t *testing.T) {
	t.Parallel()
	name, _ := newQueue(t, azurite.Account)
	require.NoError(t, azurite.CreateContainer(t.Context(), name))
	rows, received := append(numbered(500), noisyRow(0, 200_000)), writeFile(t, "received", "")
	env := accountEnv(azurite.Account, name, "CONTAINER_NAME="+name, "INPUT_FILE="+writeFile(t, "rows", lines(rows)), "OUTPUT_FILE="+received)
	command{config: "config/packed_gzip_large_rows.yaml", env: env}.run(t, 0)

	var flags []string
	for _, field := range []string{"pack.enabled=true", "compression=gzip", "message_encoding=base64", "large_rows.container=" + name} {
		flags = append(flags, "--set", "input.azure_queue_storage_seatunnel."+field)
	}
	command{config: "config/queue_to_file.yaml", env: env, flags: flags}.run(t, 0)
	requireSameRows(t, rows, linesOf(t, received))
}

func TestTheQueueToHTTPExample(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	server.Put("events", append(numbered(20), "oops", `{"refuse":true}`)...)
	work := startWorker(t, func(row string) int {
		if strings.Contains(row, "refuse") {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	flags := []string{"--set", "input.azure_queue_storage_seatunnel.max_dequeue_count=3"}
	running := command{config: "config/queue_to_http.yaml", flags: flags, env: accountEnv(server.Account, "events", "WORKER_URL="+work.URL)}.start(t)
	until(t, func() bool { return server.Depth("events") == 0 })
	running.signal(syscall.SIGTERM).exits(0)
	assert.Equal(t, []string{"oops", `{"refuse":true}`}, server.Remaining("events-poison"))
	requireSameRows(t, append(numbered(20), slices.Repeat([]string{`{"refuse":true}`}, 3)...), work.rows())
}

func TestTheDemo(t *testing.T) {
	t.Parallel()
	output := goCommand(t, "..", "run", "./cmd/demo")
	assert.Contains(t, output, "2 stored in 2 messages")
	assert.Contains(t, output, "\n"+`{"name":"alice","age":30,"joined":"2024-03-09","balance":"10.50"}`+"\n")
	assert.Contains(t, output, "\n"+`{"name":"Doe, Jo","age":41,"joined":"2023-11-30","balance":""}`+"\n")
}
