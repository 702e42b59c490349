package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func TestCheckTellsTheCasesApart(t *testing.T) {
	t.Parallel()
	name, queue := newQueue(t, azurite.Account)
	_, err := queue.EnqueueMessage(t.Context(), "waiting", nil)
	require.NoError(t, err)
	future, past := time.Date(2099, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)
	sas := func(permissions string, expiry time.Time) string {
		return outputWith(name, bySAS(azurite.Endpoint, queuetest.SAS(name, permissions, expiry)))
	}
	for _, c := range []struct {
		name, output string
		status       int
		want         string
	}{
		{"success", outputWith(name, byConnectionString(azurite.Account)), 0, `queue: +exists, with about 1 message\n +result: +ok`},
		{"a closed port", outputWith(name, byKey("http://"+closedAddress+"/a", queuetest.AccountKey)), 1, `(?s)endpoint: +not usable.*connection refused`},
		{"a wrong key", outputWith(name, byKey(azurite.Endpoint, queuetest.WrongKey)), 1, `(?s)credential: +bad.*name and key`},
		{"a missing queue", outputWith("absent", byConnectionString(azurite.Account)), 1, `queue: +missing`},
		{"an add-only SAS", sas("a", future), 0, `queue: +unknown.*\n +SAS expiry: +2099-01-02T00:00:00Z`},
		{"an expired SAS", sas("a", past), 1, `the SAS token expired at 2020-01-02`},
		{"a SAS that cannot add", sas("rp", future), 1, `cannot add messages`},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Regexp(t, c.want, command{verb: "check", config: stream(fileInput("absent.jsonl"), c.output)}.run(t, c.status).stdout.String())
		})
	}
	assert.Equal(t, []string{"waiting"}, receive(t, queue))
}

func TestCommandsFindOutputsWhereverTheyStand(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	to := func(queue string) string {
		return outputWith(queue, `authentication_type: connection_string, connection_string: "${SECRET}"`, "columns: [id, "+queue+"]")
	}
	untouched := writeFile(t, "untouched", "")
	output := fmt.Sprintf(`{switch: {cases: [{check: this.id == 1, output: {fallback: [%s, {file: {path: %q}}]}}, {output: {broker: {outputs: [%s, {resource: outer}, {file: {path: %[2]q}}]}}}]}}`, to("one"), untouched, to("two"))
	config := stream(`{socket: {network: tcp, address: "`+closedAddress+`"}, processors: [{mutation: 'root.id = this.id + 1'}]}`, output,
		"pipeline: {processors: [{mutation: 'root = this.assign({\"one\": 1, \"two\": 2, \"three\": 3})'}]}")
	flags := []string{
		"-r", writeFile(t, "resources.yaml", "output_resources: [{label: outer, fallback: [{resource: third}]}, {label: third, "+to("three")[1:]+"]"),
		"-e", writeFile(t, "secrets.env", fmt.Sprintf("SECRET=%q", server.ConnectionString())),
	}

	previewed := command{verb: "preview", config: config, flags: flags, stdin: strings.NewReader("{\"id\":0}\n{\"id\":1}\n")}.run(t, 0)
	assert.ElementsMatch(t, []string{`{"id":1,"one":1}`, `{"id":2,"two":2}`, `{"id":2,"three":3}`}, strings.Fields(previewed.stdout.String()))
	assert.Zero(t, server.Stats().Requests)

	checked := command{verb: "check", config: config, flags: flags}.run(t, 0).stdout.String()
	for _, name := range []string{"/one\n", "/two\n", "/three (third)\n"} {
		assert.Contains(t, checked, name)
	}
	assert.Contains(t, command{verb: "check", config: flags[1], flags: flags[2:]}.run(t, 0).stdout.String(), "(third)", "a file of resources alone")
	assert.Zero(t, server.Stats().Sends)
	written, err := os.ReadFile(untouched)
	require.NoError(t, err)
	assert.Empty(t, written)
}

func TestPreview(t *testing.T) {
	t.Parallel()
	output := func(fields ...string) string {
		return outputWith("events", byKey("http://"+closedAddress, queuetest.AccountKey), fields...)
	}
	preview := func(config, rows string, flags ...string) command {
		return command{verb: "preview", config: config, stdin: strings.NewReader(rows), flags: flags}
	}

	rows := lines(numbered(500))
	assert.Equal(t, rows, preview(stream(stdinInput, output(), "pipeline: {processors: [{mapping: 'root = this'}]}"), rows).run(t, 0).stdout.String(), "in order")
	assert.Equal(t, `"a\nb"`+"\n"+`"c"`+"\n", preview(stream(stdinInput, output("format: raw", "pack: {enabled: true, max_rows: 2}")), "a\nb\nc", "--json").run(t, 0).stdout.String())
	assert.Equal(t, "1,2\n", preview(stream(csvInput("absent.csv"), output("format: text")), "z;a\n1;2\n").run(t, 0).stdout.String())

	hidden := preview(stream(stdinInput, "{fallback: ["+output()+", {drop: {}}]}"), "{}\noops\n").run(t, 1)
	assert.Equal(t, "{}\n", hidden.stdout.String())
	assert.Contains(t, hidden.stderr.String(), "stdin line 2: not_json")

	assert.Contains(t, preview(stream(stdinInput, "{drop: {}}"), "").run(t, 1).stderr.String(), "has no azure_queue_storage_seatunnel output")
	assert.Contains(t, preview(stream(stdinInput, output(), `pipeline: {processors: [{http: {url: "http://`+closedAddress+`"}}]}`), "{}").run(t, 1).stderr.String(), "the http processor may change something")
}

func TestPeek(t *testing.T) {
	t.Parallel()
	name, queue := newQueue(t, azurite.Account)
	config := stream(fileOf(t, strings.Repeat(`["a\nb"]`+"\n", 40)), outputWith(name, byConnectionString(azurite.Account), "format: text", "text_quoting: none", "message_encoding: base64"))
	command{config: config}.run(t, 0)

	peeked := command{verb: "peek", config: config}.run(t, 0)
	assert.Equal(t, strings.Repeat("a\nb\n", 32), peeked.stdout.String())
	assert.Contains(t, peeked.stderr.String(), "depth 40")
	assert.Equal(t, strings.Repeat(`"a\nb"`+"\n", 32), command{verb: "peek", config: config, flags: []string{"--json"}}.run(t, 0).stdout.String())
	assert.Len(t, receive(t, queue), 40)

	addOnly := stream(stdinInput, outputWith(name, bySAS(azurite.Endpoint, sasFor(name, "a"))))
	assert.Contains(t, command{verb: "peek", config: addOnly}.run(t, 1).stderr.String(), "lacks permission to read")
}
