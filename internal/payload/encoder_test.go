package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

type notebook []string

func (n *notebook) Infof(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }
func (n *notebook) Warnf(format string, args ...any) { n.Infof(format, args...) }

type option func(*Config)

func text(c *Config)     { c.Format = Text }
func raw(c *Config)      { c.Format = Raw }
func unquoted(c *Config) { c.Quote = false }

func delimiter(d string) option      { return func(c *Config) { c.Delimiter = d } }
func columns(names ...string) option { return func(c *Config) { c.Columns = names } }
func typed(name, as string) option {
	return func(c *Config) { c.ColumnTypes[name] = as }
}

func noted(name, format string) option {
	return func(c *Config) { c.ColumnFormats[name] = format }
}

func with(options ...option) Config {
	config := Config{Format: JSON, Delimiter: ",", Quote: true, ColumnTypes: map[string]string{}, ColumnFormats: map[string]string{}}
	for _, apply := range options {
		apply(&config)
	}
	return config
}

func newTestEncoder(t require.TestingT, config Config) *Encoder {
	encoder, err := NewEncoder(config, new(notebook))
	require.NoError(t, err)
	return encoder
}

// outcome is a row's message, or "!" and the code that rejects it.
func outcome(encoder *Encoder, row Row) string {
	formatted, err := encoder.Format(row)
	if err == nil {
		err = encoder.Accept(formatted)
	}
	switch {
	case errors.Is(err, ErrBlank):
		return "!blank"
	case err != nil:
		return "!" + string(fault.CodeOf(err))
	}
	return string(formatted.Text)
}

func bytesRow(s string) Row { return Row{Bytes: []byte(s)} }

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1) + "}"
}

func TestRowsOfBytes(t *testing.T) {
	for _, c := range []struct {
		name      string
		config    Config
		row, want string
	}{
		{"json is compacted and otherwise as it came", with(), ` { "z" : 1.10, "n" : [ 12345678901234567890 , null ], "s":"\u00e9 <&>" } `, `{"z":1.10,"n":[12345678901234567890,null],"s":"\u00e9 <&>"}`},
		{"json drops a BOM", with(), "\uFEFF{\"a\":1}", `{"a":1}`},
		{"json escapes what XML forbids", with(), "{\"\uFFFE\":\"\uFFFF\uFFFD\"}", "{\"\\ufffe\":\"\\uffff\uFFFD\"}"},
		{"json keeps a lone surrogate's escape", with(), `{"a":"\ud800"}`, `{"a":"\ud800"}`},
		{"json keeps a repeated key", with(), `{"a":1,"a":2}`, `{"a":1,"a":2}`},
		{"json names an array from columns", with(columns("a", "b")), `[1, {"c": 2}]`, `{"a":1,"b":{"c":2}}`},
		{"json cannot name an array alone", with(), `[1,2]`, "!columns_unknown"},
		{"an array must match columns", with(columns("a", "b")), `[1,2,3]`, "!columns_differ"},
		{"an array of objects", with(text), `[{"a":1},{"a":2}]`, "!not_a_row"},
		{"a string", with(), `"hi"`, "!not_a_row"},
		{"null", with(), `null`, "!not_a_row"},
		{"two documents", with(), `{"a":1} {"a":2}`, "!not_json"},
		{"two documents as text", with(text), `{"a":1} {`, "!not_json"},
		{"a cut-off row", with(text), `{"a":[1,`, "!not_json"},
		{"a trailing comma", with(text), `{"a":1,}`, "!not_json"},
		{"Latin-1", with(), "{\"a\":\"\xe9\"}", "!invalid_utf8"},
		{"white space", with(), "\uFEFF \r\n", "!blank"},
		{"the deepest row", with(), nested(1000), nested(1000)},
		{"one level deeper", with(), nested(1001), "!too_deep"},
		{"100,000 open brackets", with(), strings.Repeat("[", 100_000), "!too_deep"},
		{"a million fields", with(text), "[" + strings.Repeat("0,", 1e6) + "oops", "!too_large"},
		{"brackets in a string are not nesting", with(text), `["` + strings.Repeat("[", 2000) + `"]`, strings.Repeat("[", 2000)},

		{"text unescapes strings", with(text), `{"a":"\u00e9\t","b":null,"c":false,"d":1.10}`, "é\t,,false,1.10"},
		{"text joins an array", with(text, delimiter(" ")), `["a",1]`, "a 1"},
		{"text quotes only where needed", with(text), `["a,b","a\nb","a\rb","\"a","a\"b"," a",""]`, "\"a,b\",\"a\nb\",\"a\rb\",\"\"\"a\",a\"b, a,"},
		{"text quotes a number that holds the delimiter", with(text, delimiter(".")), `[1.5,2]`, `"1.5".2`},
		{"text quotes a value that runs into the delimiter", with(text, delimiter("||")), `["a|","|b","c|"]`, `"a|"|||b||c|`},
		{"text never quotes on request", with(text, unquoted), `["a,b","\"c"]`, `a,b,"c`},
		{"text cannot spell half a character", with(text), `["\ud800"]`, "!invalid_utf8"},
		{"text needs a field", with(text), `{}`, "!not_a_row"},
		{"text nests six arrays", with(text), `{"a":[[[[[[1,2]]]]]]}`, "1\x072"},
		{"text has no seventh separator", with(text), `{"a":[[[[[[[1,2]]]]]]]}`, "!too_deep"},
		{"a map needs two separators", with(text), `{"a":[[[[[{"k":1}]]]]]}`, "!too_deep"},
		{"a separator inside a nested value", with(text), `{"a":["x\u0002y"]}`, "!bad_value"},

		{"columns match loosely and keep their spelling", with(columns("Age", "name")), `{" NAME ":"al","age":3}`, `{"Age":3,"name":"al"}`},
		{"an exact match wins", with(columns("a")), `{"A":1,"a":2}`, `{"a":2}`},
		{"two loose matches", with(columns("ab")), `{"AB":1,"Ab":2}`, "!columns_differ"},
		{"two exact matches", with(columns("a")), `{"a":1,"a":2}`, "!columns_differ"},
		{"columns that differ only in case", with(columns("a", "A")), `{"A":1}`, `{"a":null,"A":1}`},
		{"an escaped key", with(text, columns("é")), `{"\u00e9":1}`, "1"},
		{"none of the columns", with(columns("a")), `{"b":1}`, "!columns_differ"},

		{"raw keeps a BOM and spaces", with(raw), "\uFEFF ", "\uFEFF "},
		{"raw skips nothing but emptiness", with(raw), "", "!blank"},
		{"raw binary", with(raw), "\xff", "\xff"},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, outcome(newTestEncoder(t, c.config), bytesRow(c.row)))
		})
	}
}

func TestStructuredAndCSVRows(t *testing.T) {
	person, header := map[string]any{"name": "<al>", "age": json.Number("1.10")}, []any{"name", "age"}
	var deep any = 1
	for range 1001 {
		deep = []any{deep}
	}
	for _, c := range []struct {
		name   string
		config Config
		row    Row
		want   string
	}{
		{"a map's keys are sorted", with(), Row{Structured: person}, `{"age":1.10,"name":"<al>"}`},
		{"a header orders json", with(), Row{Structured: person, Header: header}, `{"name":"<al>","age":1.10}`},
		{"a header orders text", with(text), Row{Structured: person, Header: header}, `<al>,1.10`},
		{"a header orders bytes", with(text), Row{Bytes: []byte(`{"age":1,"name":"al"}`), Header: header}, `al,1`},
		{"a stale header", with(text), Row{Structured: person, Header: []any{"name", "years"}}, "!columns_unknown"},
		{"a header that repeats a name", with(), Row{Structured: person, Header: []any{"name", "name"}}, `{"age":1.10,"name":"<al>"}`},
		{"a map of several keys", with(text), Row{Structured: person}, "!columns_unknown"},
		{"a map of one key", with(text), Row{Structured: map[string]any{"a": int64(1)}}, "1"},
		{"a header that lacks a column", with(columns("name", "city")), Row{Structured: person, Header: header}, "!columns_differ"},
		{"NaN", with(), Row{Structured: map[string]any{"a": math.NaN()}}, "!bad_value"},
		{"NaN as raw", with(raw), Row{Structured: []any{math.Inf(1)}}, "!bad_value"},
		{"a string that is not UTF-8", with(), Row{Structured: map[string]any{"a": []any{"\xe9"}}}, "!invalid_utf8"},
		{"a raw message keeps its order", with(text), Row{Structured: json.RawMessage(`{"z": 1, "a": 2}`)}, "1,2"},
		{"other Go values", with(), Row{Structured: map[string]any{"f": 1e21, "n": nil, "t": time.Unix(0, 0).UTC(), "b": []byte("hi")}}, `{"b":"aGk=","f":1e+21,"n":null,"t":"1970-01-01T00:00:00Z"}`},
		{"bytes are encoded once", with(typed("b", "array<bytes>")), Row{Structured: map[string]any{"b": []any{[]byte{0xff}}}}, `{"b":["/w=="]}`},
		{"too deep", with(), Row{Structured: map[string]any{"a": deep}}, "!too_deep"},
	} {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, outcome(newTestEncoder(t, c.config), c.row))
		})
	}
}

func TestTextColumnsNeverShift(t *testing.T) {
	var notes notebook
	encoder, err := NewEncoder(with(text), &notes)
	require.NoError(t, err)
	for _, step := range [][2]string{
		{`{"x":"\ud800"}`, "!invalid_utf8"},
		{`{"x":1,"x":2}`, "!columns_differ"},
		{`{"a":1,"b":2}`, "1,2"},
		{`{"b":2,"a":1}`, "!columns_differ"},
		{`{"a":1}`, "!columns_differ"},
		{`[1,2]`, "!columns_differ"},
		{`{"a":3,"b":4}`, "3,4"},
	} {
		assert.Equal(t, step[1], outcome(encoder, bytesRow(step[0])), step[0])
	}
	assert.Equal(t, notebook{`Text columns, from the first row: ["a" "b"]`}, notes)
}

func TestAMissingColumnIsWarnedOfOnce(t *testing.T) {
	var notes notebook
	encoder, err := NewEncoder(with(text, columns("a", "b")), &notes)
	require.NoError(t, err)
	for range 3 {
		assert.Equal(t, "1,", outcome(encoder, bytesRow(`{"a":1}`)))
	}
	require.Len(t, notes, 1)
	assert.Contains(t, notes[0], `"b"`)
}

func TestErrorsSayWhereAndHoldNoContent(t *testing.T) {
	for _, c := range []struct {
		config    Config
		row, want string
	}{
		{with(), `{"secret": secret}`, "not_json: the row stops being JSON at byte 11;"},
		{with(), "{\"secret\":1}\r{\"secret\":2}", "bare CR"},
		{with(typed("n", "int")), `{"n":"secret"}`, `bad_value: column "n" (int): the value is not a number`},
		{with(typed("n", "array<int>")), `{"n":"[secret"}`, `bad_value: column "n" (array): the value is not valid JSON`},
		{with(), `{"secret":-Infinity}`, "NaN or Infinity"},
		{with(), "\x00\x00\x00\x00\x07\xffsecret", "schema_registry_decode"},
		{with(typed("n", "double")), `{"n":"NaN","secret":1}`, "NaN, which this type cannot hold; if it means null, list it in the csv input's null_values"},
		{with(typed("n", "int")), `{"n":"1,000","secret":1}`, "column_formats"},
		{with(), `[{"secret":1}]`, "json_array"},
	} {
		_, err := newTestEncoder(t, c.config).Format(bytesRow(c.row))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "secret")
		assert.True(t, strings.HasSuffix(err.Error(), "[bad row]"))
	}
}

func TestBadConfigsNameTheField(t *testing.T) {
	for want, config := range map[string]Config{
		"field_delimiter: must not":                   with(delimiter("")),
		"field_delimiter: a quote":                    with(text, delimiter(`"`)),
		"columns: format raw":                         with(raw, columns("a")),
		"column_types: format raw":                    with(raw, typed("a", "int")),
		`columns: "a" is listed twice`:                with(columns("a", "a")),
		`columns: " " is not a name`:                  with(columns(" ")),
		`column_types: "b" is not one of`:             with(columns("a"), typed("b", "int")),
		`column_types: "a" is given two`:              with(columns("a"), typed("a", "int"), typed("A", "int")),
		`"strng" is not a type; did you mean string?`: with(typed("a", "strng")),
		`did you mean int?`:                           with(typed("a", "integer")),
		`column_formats: "a" has no type`:             with(noted("a", "excel")),
		`only a number, date`:                         with(typed("a", "string"), noted("a", "excel")),
		`a number's format is`:                        with(typed("a", "int"), noted("a", "1 234")),
		`write a strftime pattern`:                    with(typed("a", "date"), noted("a", "dd/MM/yyyy")),
		`needs a year, a month and a day`:             with(typed("a", "date"), noted("a", "%d/%M/%Y")),
		`or as %I with %p`:                            with(typed("a", "timestamp"), noted("a", "%F %I:%M")),
		`does not give its offset`:                    with(typed("a", "timestamp"), noted("a", "%F %T %Z")),
		`the pattern needs %z`:                        with(typed("a", "timestamp_tz"), noted("a", "%F %T")),
	} {
		_, err := NewEncoder(config, nil)
		assert.ErrorContains(t, err, want)
	}
}
