package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// onAccount is a command line that has nothing but the connection string.
func onAccount(account queuetest.Account, args ...string) command {
	return command{args: args, env: []string{"AZURE_STORAGE_CONNECTION_STRING=" + account.ConnectionString()}}
}

func TestSendAndReceiveNeedOnlyAConnectionString(t *testing.T) {
	t.Parallel()
	export := writeFile(t, "export.csv.gz", gzipped("id,name\n1,Ann\n2,\"Doe, Jo\"\n"))
	missing := onAccount(azurite.Account, "send", export, "--queue", "orders").run(t, 1)
	assert.Regexp(t, `^queue_not_found: there is no queue at \S+/orders; add --create-queue`, missing.output())

	sent := onAccount(azurite.Account, "send", export, "--queue", "orders", "--create-queue").run(t, 0)
	assert.Regexp(t, `^Done after \S+: 2 rows read, 2 stored in 2 messages\n$`, sent.output())
	rows := []string{`{"id":"1","name":"Ann"}`, `{"id":"2","name":"Doe, Jo"}`}
	assert.Contains(t, onAccount(azurite.Account, "check", "--queue", "orders").run(t, 0).stdout.String(), "about 2 messages")
	assert.ElementsMatch(t, rows, splitLines(onAccount(azurite.Account, "peek", "--queue", "orders").run(t, 0).stdout.String()))

	received := onAccount(azurite.Account, "receive", "--queue", "orders").run(t, 0)
	assert.ElementsMatch(t, rows, splitLines(received.stdout.String()))
	assert.Regexp(t, `^Done after \S+: 2 rows read, 2 written\n$`, received.stderr.String())
	assert.Empty(t, onAccount(azurite.Account, "receive", "--queue", "orders").run(t, 0).stdout.String())
}

func TestSendReadsByExtensionAndTakesAnyName(t *testing.T) {
	t.Parallel()
	const row = `{"a":"1","b":"x,y"}`
	folder := t.TempDir()
	for name, content := range map[string]string{
		"a.csv": "a,b\n1,\"x,y\"\n", "b.TSV": "a\tb\n1\tx,y\n", "c.json": "[\n" + row + "\n]", "d.json.gz": gzipped(row), "e.ndjson": row, "f.jsonl.gz": gzipped(row),
		"${HOME}.jsonl": row, "${! env(\"HOME\") }.jsonl": row, "*.jsonl": row, `it's "this": [1].jsonl`: row, "-dash #.jsonl": row,
	} {
		server := standIn(t, queuetest.Behaviour{})
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
		onAccount(server.Account, "send", filepath.Join(folder, name), "-q", "events").run(t, 0)
		assert.Equal(t, []string{row}, server.Texts(), name)
	}
	server := standIn(t, queuetest.Behaviour{})
	onAccount(server.Account, "send", folder, "-q", "events").run(t, 0)
	assert.Len(t, server.Texts(), 11)
	assert.Equal(t, []string{row}, distinct(server.Texts()))
}

func TestSendsFlagsAreUndoneByReceives(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"--base64"}, {"--pack"}, {"--gzip"}, {"--pack", "--gzip"}, {"--pack", "--set", "large_rows.container=large"}} {
		server := standIn(t, queuetest.Behaviour{})
		send := onAccount(server.Account, append([]string{"send", "-", "--queue", "events"}, flags...)...)
		send.stdin = strings.NewReader(lines(sample))
		send.run(t, 0)
		assert.NotContains(t, server.Texts(), sample[0])
		received := onAccount(server.Account, append([]string{"receive", "--queue", "events"}, flags...)...).run(t, 0)
		assert.ElementsMatch(t, sample, splitLines(received.stdout.String()))
	}
}

func TestEachOfTheAzureCLIsVariablesWorksAndNoneIsPrinted(t *testing.T) {
	t.Parallel()
	server, path, token := standIn(t, queuetest.Behaviour{}), writeFile(t, "a.jsonl", "{}"), sasFor("events", "a")
	account := []string{"AZURE_STORAGE_ACCOUNT=" + queuetest.AccountName, "AZURE_STORAGE_SERVICE_ENDPOINT=" + server.Endpoint}
	for i, secret := range []string{
		"AZURE_STORAGE_KEY=" + queuetest.AccountKey,
		"AZURE_STORAGE_SAS_TOKEN=?" + token,
		"AZURE_STORAGE_KEY_FILE=" + writeFile(t, "key", queuetest.AccountKey+"\n"),
		"AZURE_STORAGE_CONNECTION_STRING=" + strings.Replace(server.ConnectionString(), server.Endpoint, "https://"+closedAddress, 1),
	} {
		env := append([]string{secret}, account...)
		command{args: []string{"send", path, "--queue", "events"}, env: env}.run(t, 0)
		printed := command{args: []string{"send", path, "--queue", "events", "--print-config"}, env: env}.run(t, 0).stdout.String()
		assertHides(t, printed, queuetest.AccountKey, signatureOf(token))
		command{config: printed, env: env}.run(t, 0)
		assert.Equal(t, 2*(i+1), server.Stats().Stored)
	}
}

func TestAWrongCommandLineGetsOneLineWithTheCure(t *testing.T) {
	t.Parallel()
	server, path := standIn(t, queuetest.Behaviour{}), writeFile(t, "a.jsonl", "{}")
	for want, args := range map[string][]string{
		"name a file to send":              {"send", "--queue", "events"},
		"name the queue with --queue":      {"send", path},
		"must be 3 to 63 lowercase":        {"send", path, "--queue", "Events"},
		"add --as csv":                     {"send", "book.xlsx", "--queue", "events"},
		"matches no file":                  {"send", "absent.csv", "--queue", "events"},
		"not defined: -fast":               {"send", path, "--queue", "events", "--fast"},
		"field tll not recognised":         {"send", path, "--queue", "events", "--set", "tll=1h"},
		"a secret must not be an argument": {"send", path, "--queue", "events", "--set", "large_rows.sas_token=sig=" + queuetest.AccountKey},
		"names a file that is being sent":  {"send", path, "--queue", "events", "--dead-letters", path},
		"cannot be moved to itself":        {"move", "--queue", "events", "--to", "events"},
		"and not its value":                {"move", "--queue", "events", "--to", "other", "--to-connection-string-env", "UseDevelopmentStorage=true"},
		"argument 2 holds a key":           {"check", server.ConnectionString()},
		"argument 3 holds a key":           {"send", path, server.ConnectionString(), "--queue", "events"},
		"add --as json":                    {"send", writeFile(t, "b.jsonl", "[\n{}\n]"), "--queue", "events"},
		"add --as csv for CSV":             {"send", writeFile(t, "c.jsonl", "a,b"), "--queue", "events"},
	} {
		said := onAccount(server.Account, args...).run(t, 1).stderr.String()
		assert.Contains(t, splitLines(said)[0], want)
		assert.NotContains(t, said, "--chilled")
		assertHides(t, said, queuetest.AccountKey)
	}
	assert.Contains(t, command{args: []string{"send", path, "--queue", "events"}}.run(t, 1).stderr.String(), "set AZURE_STORAGE_CONNECTION_STRING")
	assert.Zero(t, server.Stats().Sends)
}

func TestSendReportsABadRowOnce(t *testing.T) {
	t.Parallel()
	run := onAccount(standIn(t, queuetest.Behaviour{}).Account, "send", writeFile(t, "a.jsonl", "{}\noops\n"), "--queue", "events").run(t, 1)
	assert.Regexp(t, `^\S+a.jsonl line 2: not_json: .*\nFailed after .*1 rejected \(not_json 1\)\n$`, run.output())
}

func TestCreateGivesAConfigThatRuns(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	for _, parts := range []string{"csv//azure_queue_storage_seatunnel", "redpanda/mapping/azure_queue_storage_seatunnel", "azure_queue_storage_seatunnel//stdout"} {
		assert.Empty(t, command{verb: "lint", config: command{args: []string{"create", parts}}.run(t, 0).stdout.String()}.run(t, 0).output())
	}
	config := command{args: []string{"create", "stdin//azure_queue_storage_seatunnel"}}.run(t, 0).stdout.String()
	command{config: config, stdin: strings.NewReader(sample[0]), env: onAccount(server.Account).env}.run(t, 0)
	assert.Equal(t, []queuetest.Entry{{Queue: "events", Text: sample[0]}}, server.Entries())
}
