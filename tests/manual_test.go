package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// firstExample returns a page's first block of code in that language.
func firstExample(t *testing.T, page, language string) string {
	text, err := os.ReadFile(filepath.Join("..", page))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(text)
	require.NotNil(t, block)
	return string(block[1])
}

func TestTheSeaTunnelExampleNamesCellsByPosition(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	table := writeFile(t, "people.csv", "Full Name,Years,Points\nalice,030,1\n\"Doe, Jo\",41,12000000\n")
	config := strings.Replace(firstExample(t, "docs/migrating.md", "yaml"), "people.csv", table, 1)
	command{config: config, env: accountEnv(server.Account, "events")}.run(t, 0)
	assert.ElementsMatch(t, []string{"alice|30|1.0", "Doe, Jo|41|1.2E7"}, server.Texts())
}

func TestTheDebeziumExample(t *testing.T) {
	t.Parallel()
	const person = `{"id":9007199254740993,"born":19791,"updated":1709967900123}`
	b, server, dead := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{}), writeFile(t, "dead", "")
	b.produce(1, `{"schema":{},"payload":{"op":"c","before":null,"after":`+person+`}}`, `{"op":"d","before":`+person+`,"after":null}`)
	b.produceRecords(&kgo.Record{Key: []byte("a tombstone")})
	env := accountEnv(server.Account, "events", "KAFKA_BROKERS="+b.address, "KAFKA_TOPIC="+topic, "DEAD_LETTER_FILE="+dead)
	command{config: firstExample(t, "docs/kafka.md", "yaml"), env: env, flags: []string{"--set", "input.redpanda.consumer_group=" + group}}.start(t)
	b.commits(3)
	assert.ElementsMatch(t, []string{
		`{"born":"2024-03-09","id":9007199254740993,"op":"c","updated":"2024-03-09T07:05:00.123"}`,
		`{"born":"2024-03-09","id":9007199254740993,"op":"d","updated":"2024-03-09T07:05:00.123"}`,
	}, server.Texts())
	assert.Empty(t, linesOf(t, dead))
}

func TestTheNodeReaderUndoesPackGzipAndLargeRows(t *testing.T) {
	t.Parallel()
	name, queue := newQueue(t, azurite.Account)
	require.NoError(t, azurite.CreateContainer(t.Context(), name))
	rows := append(numbered(2000), noisyRow(0, 200_000), `{"z":9007199254740993,"a":1.10,"city":"Łódź 🚲 <&>"}`, `{"$blob":"only a row"}`)
	env := accountEnv(azurite.Account, name, "CONTAINER_NAME="+name, "INPUT_FILE="+writeFile(t, "rows", lines(rows)))
	command{config: "config/packed_gzip_large_rows.yaml", env: env}.run(t, 0)

	clients, err := queuetest.InstallFromNPM(os.Stderr, "clients-12.32.0-12.34.0", "@azure/storage-queue@12.32.0", "@azure/storage-blob@12.34.0")
	require.NoError(t, err)
	reader := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", firstExample(t, "docs/consuming.md", "js"))
	var complaints strings.Builder
	reader.Dir, reader.Env, reader.Stderr = clients, append(env, "AZURE_STORAGE_CONNECTION_STRING=DefaultEndpointsProtocol=http;EndpointSuffix=test;"+azurite.ConnectionString()), &complaints
	printed, err := reader.Output()
	require.NoError(t, err, complaints.String())
	requireSameRows(t, rows, splitLines(string(printed)))
	assert.Empty(t, receive(t, queue))
}
