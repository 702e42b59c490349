package payload

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// readBack is a text's row, or "!" and the code that rejects it.
func readBack(t require.TestingT, config Config, text string) string {
	decoder, err := NewDecoder(config, new(notebook))
	require.NoError(t, err)
	row, err := decoder.Row([]byte(text))
	if err != nil {
		require.Equal(t, fault.Row, fault.KindOf(err), "%v", err)
		return "!" + string(fault.CodeOf(err))
	}
	return string(row)
}

func TestReadingBack(t *testing.T) {
	european := []option{text, delimiter(";"), columns("v"), noted("v", "1.234,5")}
	for _, c := range []struct {
		name       string
		config     Config
		text, want string
	}{
		{"without columns, an array", with(text), `a,"b,""c""",,d"e`, `["a","b,\"c\"","","d\"e"]`},
		{"an empty text is one empty field", with(text), ``, `[""]`},
		{"quotes as text", with(text, unquoted), `"a,b"`, `["\"a","b\""]`},
		{"a quote that does not close", with(text), `"a,b`, "!bad_value"},
		{"text after a closing quote", with(text), `"a"b,c`, "!bad_value"},
		{"names and types", with(text, columns("a", "b", "c"), typed("b", "int"), typed("c", "int")), `1,2,`, `{"a":"1","b":2,"c":null}`},
		{"too few fields", with(text, columns("a", "b")), `1`, "!columns_differ"},
		{"a value that does not fit", with(text, columns("a"), typed("a", "int")), `x`, "!bad_value"},
		{"a map is a field, and no list of rows", with(text, columns("a"), typed("a", "map<string,array<int>>")), "k\x031\x032\x02l\x033", `{"a":{"k":[1,2],"l":[3]}}`},
		{"binary", with(text), "\xff", "!invalid_utf8"},
		{"json stays as it is", with(), `{ "z":1.10 }`, `{ "z":1.10 }`},
		{"json bytes are not encoded twice", with(typed("b", "array<bytes>")), `{"b":["/w=="]}`, `{"b":["/w=="]}`},
		{"another sender's date", with(typed("d", "date"), noted("d", "%d/%m/%Y")), `{"d":"03/04/2024"}`, `{"d":"2024-04-03"}`},
		{"our own date", with(typed("d", "date"), noted("d", "%d/%m/%Y")), `{"d":"2024-04-03"}`, `{"d":"2024-04-03"}`},
		{"another sender's number", with(append(european, typed("v", "decimal(10,2)"))...), `1.171`, `{"v":1171}`},
		{"our own number", with(append(european, typed("v", "decimal(10,2)"))...), `1171.5`, `{"v":1171.5}`},
		{"a number that could be either's", with(append(european, typed("v", "double"))...), `1.171`, "!bad_value"},
	} {
		assert.Equal(t, c.want, readBack(t, c.config, c.text), c.name)
	}
}

// typedValues draws a type with a value of it. Text writes null and an empty value alike, so a nested one is never empty.
func typedValues(t *rapid.T, depth int) (string, *rapid.Generator[any]) {
	words := rapid.StringOfN(rapid.SampledFrom([]rune("a\",;|\t\n\ré🚲")), min(depth, 1), 5, -1)
	kinds := []string{"string", "bytes", "bigint", "double", "boolean", "timestamp", "array", "map", "row"}
	switch kind := rapid.SampledFrom(kinds[:len(kinds)-3*min(depth/2, 1)]).Draw(t, "kind"); kind {
	case "string", "bytes":
		return kind, words.AsAny()
	case "bigint":
		return kind, rapid.Int64().AsAny()
	case "double":
		return kind, rapid.Float64().AsAny()
	case "boolean":
		return kind, rapid.Bool().AsAny()
	case "timestamp":
		return kind, rapid.Just("2024-03-09T07:05:00").AsAny()
	case "array":
		element, values := typedValues(t, depth+1)
		return "array<" + element + ">", rapid.SliceOfN(values, 1, 3).AsAny()
	case "map":
		element, values := typedValues(t, depth+1)
		return "map<string," + element + ">", rapid.MapOfN(words, values, 1, 3).AsAny()
	}
	first, firsts := typedValues(t, depth+1)
	second, seconds := typedValues(t, depth+1)
	return fmt.Sprintf("row<a %s, b %s>", first, second), rapid.Custom(func(t *rapid.T) any {
		return map[string]any{"a": firsts.Draw(t, "a"), "b": seconds.Draw(t, "b")}
	})
}

func TestTextReadsBackAsTheRowsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		asJSON, row := with(), map[string]any{}
		for i := range rapid.IntRange(1, 4).Draw(t, "columns") {
			name := fmt.Sprint("c", i)
			as, values := typedValues(t, 0)
			asJSON.Columns, asJSON.ColumnTypes[name], row[name] = append(asJSON.Columns, name), as, values.Draw(t, name)
		}
		source, err := json.Marshal(row)
		require.NoError(t, err)
		asText := asJSON
		asText.Format, asText.Delimiter = Text, rapid.SampledFrom([]string{",", "||", "\t", "é;"}).Draw(t, "delimiter")

		want := outcome(newTestEncoder(t, asJSON), Row{Bytes: source})
		require.True(t, strings.HasPrefix(want, "{"), want)
		require.JSONEq(t, want, readBack(t, asText, outcome(newTestEncoder(t, asText), Row{Bytes: source})))
		require.Equal(t, want, readBack(t, asJSON, want))
	})
}

func FuzzDecoder(f *testing.F) {
	f.Add("a,\"b\"\"\",k\x031\x02", "map<string,int>")
	f.Add("\"", "row<a bytes, b array<date>>")
	f.Fuzz(func(t *testing.T, message, as string) {
		if row := readBack(t, with(text, unquoted), message); row[0] != '!' {
			var fields []string
			require.NoError(t, json.Unmarshal([]byte(row), &fields))
			require.Equal(t, message, strings.Join(fields, ","))
		}
		if _, err := parseType(as); err == nil {
			row := readBack(t, with(text, columns("a", "b", "c"), typed("c", as)), message)
			require.True(t, row[0] == '!' || json.Valid([]byte(row)), row)
		}
	})
}
