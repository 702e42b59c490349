package tests

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2/queueerror"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func TestEveryCredentialFormatAndEncodingReadsBack(t *testing.T) {
	t.Parallel()
	const row = `{ "name": "Zoë 🚲 <a&b>]]>\r", "age": 30.0 }`
	credentials := map[string]func(queue string) string{
		"connection string": func(string) string { return byConnectionString(azurite.Account) },
		"connection string with a SAS": func(queue string) string {
			return fmt.Sprintf(`authentication_type: Connection_String, connection_string: " queueendpoint=%s; SharedAccessSignature=?%s;\n"`, azurite.Endpoint, sasFor(queue, "a"))
		},
		"shared key": func(string) string { return byKey(azurite.Endpoint, queuetest.AccountKey+"\n") },
		"SAS":        func(queue string) string { return bySAS(azurite.Endpoint+"/", "?"+sasFor(queue, "a")) },
	}
	formats := map[string]string{"json": `{"name":"Zoë 🚲 <a&b>]]>\r","age":30.0}`, "text": "\"Zoë 🚲 <a&b>]]>\r\",30.0", "raw": row}
	for name, credential := range credentials {
		for format, text := range formats {
			for encoding, want := range map[string]string{"none": text, "base64": base64.StdEncoding.EncodeToString([]byte(text))} {
				t.Run(name+" "+format+" "+encoding, func(t *testing.T) {
					name, queue := newQueue(t, azurite.Account)
					command{config: stream(fileOf(t, row), outputWith(name, credential(name), "format: "+format, "message_encoding: "+encoding))}.run(t, 0)
					assert.Equal(t, []string{want}, receive(t, queue))
				})
			}
		}
	}
}

func TestRunSendsWhatPreviewPrints(t *testing.T) {
	t.Parallel()
	const text, text64, person = "format: text", "format: text, message_encoding: base64", `{"name":"bo","age":7}`
	for _, c := range []struct{ name, fields, row, want, rejected string }{
		{"json", "", person, person, ""},
		{"text", text + `, field_delimiter: "|"`, person, "bo|7", ""},
		{"base64", "message_encoding: base64", `{"a":1}`, "eyJhIjoxfQ==", ""},
		{"order and spelling", "", `{ "y": 2.50, "x": 98765432109876543210, "n": null }`, `{"y":2.50,"x":98765432109876543210,"n":null}`, ""},
		{"markup", "", `{"v":"</MessageText>]]>&lt;"}`, `{"v":"</MessageText>]]>&lt;"}`, ""},
		{"other scripts", "", `{"v":"Łódź 東京 🦊"}`, `{"v":"Łódź 東京 🦊"}`, ""},
		{"a control character in json", "", `{"v":"\u0007"}`, `{"v":"\u0007"}`, ""},
		{"a control character in text", text, `{"v":"\u0007"}`, "", "illegal_character"},
		{"a control character in base64", text64, `{"v":"\u0007"}`, "Bw==", ""},
		{"a delimiter in a value", text, `{"a":"x, y","b":1}`, `"x, y",1`, ""},
		{"no quoting", text + ", text_quoting: none", `{"a":"x, y","b":1}`, `x, y,1`, ""},
		{"CRLF in a value", text + ", text_quoting: none", `{"v":"x\r\ny"}`, "x\r\ny", ""},
		{"null", text, `{"a":null,"b":false}`, ",false", ""},
		{"nested values", text64, `{"a":[1,2],"m":{"k":3}}`, "MQIyLGsDMw==", ""},
		{"columns", text + ", columns: [age, name]", person, "7,bo", ""},
		{"types", "column_types: {n: int, b: boolean}", `{"n":"7","b":"false"}`, `{"n":7,"b":false}`, ""},
		{"decimals", text + `, column_types: {a: "decimal(6,2)", b: "decimal(9,9)"}`, `{"a":70.00,"b":0E-9}`, "70,0", ""},
		{"doubles", text + ", column_types: {a: double, b: double}", `{"a":2,"b":30000000}`, "2.0,3.0E7", ""},
		{"out of range", "column_types: {n: tinyint}", `{"n":200}`, "", "bad_value"},
		{"plain text", "", "good morning", "", "not_json"},
		{"a scalar", "", "7", "", "not_a_row"},
		{"raw", "format: raw", " good morning ", " good morning ", ""},
		{"packed", "pack: {enabled: true}", person, "[" + person + "]", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			name, queue := newQueue(t, azurite.Account)
			config := stream(fileOf(t, c.row), outputWith(name, byConnectionString(azurite.Account), c.fields))
			preview := command{verb: "preview", config: config, stdin: strings.NewReader(c.row)}
			if c.rejected != "" {
				assert.Contains(t, command{config: config}.run(t, 1).stderr.String(), "line 1: "+c.rejected+": ")
				assert.Empty(t, receive(t, queue))
				previewed := preview.run(t, 1)
				assert.Contains(t, previewed.stderr.String(), "line 1: "+c.rejected+": ")
				assert.Empty(t, previewed.stdout.String())
				return
			}
			command{config: config}.run(t, 0)
			assert.Equal(t, []string{c.want}, receive(t, queue))
			assert.Equal(t, c.want+"\n", preview.run(t, 0).stdout.String())
		})
	}
}

func TestTheSizeLimitIsExact(t *testing.T) {
	t.Parallel()
	for encoding, most := range map[string]int{"none": 65536, "base64": 49152} {
		name, queue := newQueue(t, azurite.Account)
		command{config: stream(fileOf(t, rowOfSize(1, most)), outputWith(name, byConnectionString(azurite.Account), "message_encoding: "+encoding))}.run(t, 0)
		messages := receive(t, queue)
		require.Len(t, messages, 1)
		assert.Len(t, messages[0], 65536)

		server := standIn(t, queuetest.Behaviour{})
		refused := command{config: stream(fileOf(t, rowOfSize(1, most+1)), outputTo(server, "message_encoding: "+encoding))}.run(t, 1)
		assert.Contains(t, refused.stderr.String(), "too_large")
		assert.Zero(t, server.Stats().Sends)
	}
}

func TestAMissingQueueIsReportedAndNotCreated(t *testing.T) {
	t.Parallel()
	// An add-only token learns of it only by sending.
	for _, credential := range []string{byConnectionString(azurite.Account), bySAS(azurite.Endpoint, sasFor("absent", "a"))} {
		run := command{config: stream(fileOf(t, numbered(3)...), outputWith("absent", credential))}.run(t, 1)
		assert.Contains(t, run.stderr.String(), "queue_not_found: ")
	}
	_, err := azurite.Queue("absent").GetProperties(t.Context(), nil)
	assert.True(t, queueerror.HasCode(err, queueerror.QueueNotFound), err)
}

func TestABadConfigFailsBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	config := stream(fileOf(t, "{}"), outputTo(server, `sas_token: ""`))
	assert.Contains(t, command{verb: "lint", config: config}.run(t, 1).output(), "sas_token: is not for")
	assert.Contains(t, command{config: config, flags: []string{"--chilled"}}.run(t, 1).stderr.String(), "sas_token: is not for")
	// The engine alone would build a resource only for its first row, and then retry for ever.
	resource := "output_resources: [{label: mine, " + outputWith("events", byKey(server.Endpoint, "!"))[1:] + "]"
	for _, verb := range []string{"", "check"} {
		failed := command{verb: verb, config: stream(endless, "{resource: mine}", resource)}.run(t, 1)
		assert.Contains(t, failed.stderr.String(), "account_key: must be")
	}
	assert.Zero(t, server.Stats().Requests)
}

func TestASecretFilesNewlineIsDropped(t *testing.T) {
	t.Parallel()
	server := standIn(t, queuetest.Behaviour{})
	for _, reference := range []string{"${KEY}", `"${KEY}"`} {
		config := fmt.Sprintf("input: %s\noutput:\n  azure_queue_storage_seatunnel:\n    queue_name: events\n    authentication_type: connection_string\n    connection_string: %s\n", fileOf(t, "{}"), reference)
		command{config: config, env: []string{"KEY=" + server.ConnectionString() + "\n"}}.run(t, 0)
	}
	assert.Equal(t, 2, server.Stats().Stored)
}

func TestExpiryAndDelay(t *testing.T) {
	t.Parallel()
	send := func(fields string, rows ...string) queuetest.Queue {
		name, queue := newQueue(t, azurite.Account)
		command{config: stream(fileOf(t, rows...), outputWith(name, byConnectionString(azurite.Account), fields))}.run(t, 0)
		return queue
	}
	expiry := func(fields string) (life time.Duration, year int) {
		reply, err := send(fields, "{}").PeekMessage(t.Context(), nil)
		require.NoError(t, err)
		message := reply.Messages[0]
		return message.ExpirationTime.Sub(*message.InsertionTime), message.ExpirationTime.Year()
	}
	for fields, want := range map[string]time.Duration{"": 7 * 24 * time.Hour, "ttl: 90m": 90 * time.Minute, "ttl: 30d": 30 * 24 * time.Hour} {
		life, _ := expiry(fields)
		assert.Equal(t, want, life)
	}
	_, year := expiry("ttl: never")
	assert.Equal(t, 9999, year)

	began := time.Now()
	queue := send(`visibility_delay: "${! this.wait }"`, `{"wait":"2s"}`, `{"wait":"1h"}`)
	var shown []string
	until(t, func() bool { shown, _ = queue.Receive(t.Context()); return len(shown) > 0 })
	assert.Equal(t, []string{`{"wait":"2s"}`}, shown)
	assert.GreaterOrEqual(t, time.Since(began), 2*time.Second)
	properties, err := queue.GetProperties(t.Context(), nil)
	require.NoError(t, err)
	assert.EqualValues(t, 2, *properties.ApproximateMessagesCount)
}

func TestPackedRowsUnpackExactlyThroughFaults(t *testing.T) {
	t.Parallel()
	rows := make([]string, 100_000)
	for i := range rows {
		rows[i] = rowOfSize(i, i*7919%400)
		if i%997 == 0 {
			rows[i] = rowOfSize(i, i*7919%49_000)
		}
	}
	input := fileOf(t, rows...)
	for _, encoding := range []string{"none", "base64"} {
		server := standIn(t, queuetest.Behaviour{Faults: mixedFaults(0.1)})
		command{program: plainBinary, config: stream(input, outputTo(server, "pack: {enabled: true}", "message_encoding: "+encoding))}.run(t, 0)

		var unpacked []string
		for _, message := range answered(server) {
			require.LessOrEqual(t, len(message), 65536)
			text := []byte(message)
			if encoding == "base64" {
				text, _ = base64.StdEncoding.DecodeString(message)
			}
			var elements []json.RawMessage
			require.NoError(t, json.Unmarshal(text, &elements))
			for _, element := range elements {
				unpacked = append(unpacked, string(element))
			}
		}
		requireSameRows(t, rows, unpacked)
		assert.Less(t, server.Stats().Stored, 2000)
	}
}
