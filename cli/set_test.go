package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestSetKeepsAValueAsItWasTyped(t *testing.T) {
	for setting, want := range map[string]fields{
		"columns=[NULL, 007, 1.10, ~, 'a,b']": {"columns": []any{"NULL", "007", "1.10", "~", "a,b"}},
		`columns=\N,NULL`:                     {"columns": []any{`\N`, "NULL"}},
		"columns=#N/A,!x,a: b,*":              {"columns": []any{"#N/A", "!x", "a: b", "*"}},
		"field_delimiter=|":                   {"field_delimiter": "|"},
		`field_delimiter=\t`:                  {"field_delimiter": "\t"},
		`field_delimiter='\t'`:                {"field_delimiter": `\t`},
		`field_delimiter="\n"`:                {"field_delimiter": "\n"},
		"field_delimiter=":                    {"field_delimiter": ""},
		"column_formats.price=1.234,5":        {"column_formats": fields{"price": "1.234,5"}},
		"pack={enabled: true, max_rows: 9}":   {"pack": fields{"enabled": true, "max_rows": 9}},
		`large_rows={sas_token: "${TOKEN}"}`:  {"large_rows": fields{"sas_token": "${TOKEN}"}},
	} {
		queue := fields{}
		config := &builtConfig{root: queue, shortcuts: []shortcut{outputShortcut(queue)}}
		require.NoError(t, config.set(setting))
		text, err := config.text()
		require.NoError(t, err)
		var got fields
		require.NoError(t, yaml.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got, setting)
	}
}

func TestSetRefusesASecretHoweverItIsQuoted(t *testing.T) {
	for _, setting := range []string{"sas_token=abc", `sas_token="abc"`, `sas_token=" abc"`, `large_rows={sas_token: ' abc'}`} {
		err := (&builtConfig{root: fields{}}).set(setting)
		require.ErrorContains(t, err, "a secret must not be an argument", setting)
		assert.NotContains(t, err.Error(), "abc")
	}
}
