package sink

import (
	"context"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

const (
	secret   = "c2VjcmV0c2VjcmV0"
	endpoint = "endpoint: https://q.test, "
	good     = "queue_name: events, authentication_type: sas_token, " + endpoint + "sas_token: sig=" + secret + ", "
	entra    = "queue_name: events, authentication_type: entra_id, " + endpoint
)

func lint(t *testing.T, fields string) string {
	env := service.NewEmptyEnvironment()
	require.NoError(t, env.RegisterBatchOutput(catalog.QueueComponent, Spec(), nil))
	linter := env.NewComponentConfigLinter().SetSkipEnvVarCheck(true).
		SetEnvVarLookupFunc(func(context.Context, string) (string, bool) { return "", false })
	lints, err := linter.LintOutputYAML([]byte(catalog.QueueComponent + ": {" + fields + "}"))
	require.NoError(t, err)
	var texts []string
	for _, l := range lints {
		texts = append(texts, l.What)
	}
	return strings.Join(texts, "\n")
}

func load(fields string) (Config, *Encoder, error) {
	parsed, err := Spec().ParseYAML("{"+fields+"}", nil)
	if err != nil {
		return Config{}, nil, err
	}
	config, err := Parse(parsed)
	if err != nil {
		return config, nil, err
	}
	encoder, err := NewEncoder(config, service.MockResources().Logger())
	return config, encoder, err
}

func TestBadConfigsFailByName(t *testing.T) {
	const caught, needsValues = true, false
	for _, c := range []struct {
		fields, field string
		lints         bool
	}{
		{strings.Replace(good, "events", "Events", 1), "queue_name", caught},
		{strings.Replace(good, "events", "a--b", 1), "queue_name", caught},
		{strings.Replace(good, "events", "ab", 1), "queue_name", caught},
		{strings.Replace(good, "events", strings.Repeat("a", 64), 1), "queue_name", caught},
		{strings.Replace(good, "events", `"${! @queue }"`, 1), "queue_name", caught},
		{strings.Replace(good, "queue_name: events,", "", 1), "queue_name", caught},
		{"queue_name: events", "authentication_type", caught},
		{"queue_name: events, authentication_type: password", "authentication_type", caught},
		{"queue_name: events, authentication_type: connection_string", "connection_string", caught},
		{"queue_name: events, authentication_type: connection_string, connection_string: ' '", "connection_string", needsValues},
		{"queue_name: events, authentication_type: connection_string, connection_string: " + secret, "connection_string", needsValues},
		{"queue_name: events, authentication_type: shared_key, " + endpoint + "account_name: a", "account_key", caught},
		{"queue_name: events, authentication_type: shared_key, " + endpoint + "account_name: a, account_key: '!" + secret + "'", "account_key", needsValues},
		{good + "account_key: ''", "account_key", caught},
		{good + "entra_id: {client_id: a}", "entra_id", caught},
		{strings.Replace(good, "sig=", "", 1), "sas_token", needsValues},
		{strings.Replace(good, "https://q.test", "'https://q.test?sig="+secret+"'", 1), "endpoint", caught},
		{strings.Replace(good, "q.test", "a.blob.core.windows.net", 1), "endpoint", caught},
		{strings.Replace(good, "q.test", "a.queue.core.windows.net/events", 1), "endpoint", caught},
		{entra + "entra_id: {client_secret: " + secret + "}", "entra_id", caught},
		{entra + "entra_id: {tenant_id: a}", "entra_id", caught},
		{entra + "entra_id: {tenant_id: a, client_id: b, client_secret: ''}", "entra_id.client_secret", needsValues},
		{entra + "entra_id: {client_id: ''}", "entra_id.client_id", needsValues},
		{strings.Replace(entra, "https", "http", 1), "endpoint", caught},
		{good + "format: xml", "format", caught},
		{good + "message_encoding: hex", "message_encoding", caught},
		{good + "text_quoting: always", "text_quoting", caught},
		{good + "field_delimiter: ''", "field_delimiter", caught},
		{good + `format: text, field_delimiter: "\x01"`, "field_delimiter", caught},
		{good + "format: raw, columns: [a]", "columns", caught},
		{good + "column_types: {a: integer}", "column_types", caught},
		{good + "column_types: {a: decimal(10,2)}", "column_types", caught},
		{good + "column_types: {a: 'array<decimal(2,5)>'}", "column_types", caught},
		{good + "columns: [a], column_types: {b: int}", "column_types", caught},
		{good + "max_in_flight: 0", "max_in_flight", caught},
		{good + "max_in_flight: 1000000", "max_in_flight", caught},
		{good + "operation_timeout_ms: -1", "operation_timeout_ms", caught},
		{good + "pack: {enabled: true, max_rows: 0}", "pack.max_rows", caught},
		{good + "pack: {max_rows: 5}", "pack.max_rows", caught},
		{good + "field_delimiter: '|'", "field_delimiter", caught},
		{good + "text_quoting: none", "text_quoting", caught},
		{good + `format: text, pack: {enabled: true}, field_delimiter: "\n"`, "field_delimiter", caught},
		{good + "compression: gzip", "compression", caught},
		{good + "column_formats: {a: excel}", "column_formats", caught},
		{good + "large_rows: {container: A}", "large_rows.container", caught},
		{good + "large_rows: {container: rows}", "large_rows.endpoint", caught},
		{good + "large_rows: {container: rows, endpoint: 'https://b.test?sig=" + secret + "'}", "large_rows.endpoint", caught},
		{good + "ttl: 500ms", "ttl", caught},
		{good + "ttl: 3600", "ttl", caught},
		{good + "ttl: -1s", "ttl", caught},
		{good + "visibility_delay: soon", "visibility_delay", caught},
		{good + "visibility_delay: 7d", "visibility_delay", caught},
		{good + "visibility_delay: 7d1s, ttl: never", "visibility_delay", caught},
		{good + "visibility_delay: 1m, ttl: 60s", "visibility_delay", caught},
	} {
		t.Run(c.fields, func(t *testing.T) {
			_, _, err := load(c.fields)
			require.ErrorContains(t, err, c.field)
			lints := lint(t, c.fields)
			if c.lints {
				assert.Contains(t, lints, c.field)
			}
			assert.NotContains(t, lints+err.Error(), secret)
		})
	}
}

func TestLintSaysWhatBecameOfOtherProductsFields(t *testing.T) {
	assert.Contains(t, lint(t, good+"batching: {count: 5}"), "set pack")
	assert.Contains(t, lint(t, good+"plugin_input: a"), "switch or broker")
	assert.Contains(t, lint(t, good+"parallelism: 2"), "max_in_flight")
}

func TestLintPassesWithTheEnvironmentUnset(t *testing.T) {
	assert.Empty(t, lint(t, `queue_name: "${Q}", authentication_type: shared_key, endpoint: "${E}", account_name: "${N}", account_key: "${K}", ttl: "${T}"`))
}

func TestGoodConfigs(t *testing.T) {
	for fields, want := range map[string][2]int32{
		"format: TEXT, message_encoding: Base64, text_quoting: NONE":                     {0, 0},
		"columns: [A, b], column_types: {a: 'Decimal(10, 2)', b: '{c = map<int,date>}'}": {0, 0},
		"format: raw":                               {0, 0},
		"ttl: NEVER, visibility_delay: 7d":          {-1, 604800},
		"ttl: 1d12h, visibility_delay: 1500ms":      {129600, 2},
		"ttl: 30d, visibility_delay: '0'":           {2592000, 0},
		`ttl: 2s, visibility_delay: "${! @delay }"`: {2, 1},
	} {
		fields = strings.Replace(good, "sas_token,", "SAS_Token,", 1) + fields
		assert.Empty(t, lint(t, fields))
		config, encoder, err := load(fields)
		require.NoError(t, err, fields)
		message := service.NewMessage([]byte(`{"a":1,"b":null}`))
		message.MetaSet("delay", "1s")
		row, err := encoder.Row(service.MessageBatch{message}, 0)
		require.NoError(t, err)
		assert.Equal(t, want, [2]int32{config.ttlSeconds, row.DelaySeconds}, fields)
	}
}
