package payload

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypedValues(t *testing.T) {
	const bad = "!bad_value"
	for _, c := range []struct{ as, value, asText, asJSON string }{
		{"string", `30`, "30", `"30"`},
		{"string", `""`, "", `""`},
		{"string", `" a "`, " a ", `" a "`},
		{"string", `{"a": 1}`, `{"a":1}`, `"{\"a\":1}"`},
		{"long", `"9007199254740993"`, "9007199254740993", "9007199254740993"},
		{"byte", `128`, bad, bad},
		{"boolean", `"Y"`, "true", "true"},
		{"boolean", `0`, "false", "false"},
		{"timestamp_tz", `"2024-03-09 07:05:00.25+01"`, "2024-03-09T07:05:00.25+01:00", `"2024-03-09T07:05:00.25+01:00"`},
		{"timestamp_tz", `"9 Mar 2024 7:05 pm -0330"`, "2024-03-09T19:05:00-03:30", `"2024-03-09T19:05:00-03:30"`},
		{"timestamp_tz", `"2024-03-09T07:05:00+00:00"`, "2024-03-09T07:05:00Z", `"2024-03-09T07:05:00Z"`},
		{"timestamp_tz", `"2024-03-09T07:05:00"`, bad, bad},
		{"null", `""`, "", "null"},
		{"null", `1`, bad, bad},
		{"boolean", `" TRUE "`, "true", "true"},
		{"boolean", `"on"`, bad, bad},

		{"INT", `" +007 "`, "7", "7"},
		{"int", `" "`, "", "null"},
		{"int", `"-0"`, "0", "0"},
		{"int", `"30.0"`, "30", "30"},
		{"int", `1E+3`, "1000", "1000"},
		{"int", `1.000`, "1", "1"},
		{"int", `"1.000"`, bad, bad},
		{"int", `"1,000"`, bad, bad},
		{"int", `1.5`, bad, bad},
		{"int", `true`, bad, bad},
		{"int", `[1]`, bad, bad},
		{"int", `1e99999`, bad, bad},
		{"tinyint", `-128`, "-128", "-128"},
		{"tinyint", `128`, bad, bad},
		{"smallint", `32768`, bad, bad},
		{"int", `2147483648`, bad, bad},
		{"bigint", `"9223372036854775807"`, "9223372036854775807", "9223372036854775807"},
		{"bigint", `9223372036854775808`, bad, bad},

		{"double", `9999999`, "9999999.0", "9999999.0"},
		{"double", `"12345678.9"`, "1.23456789E7", "1.23456789E7"},
		{"double", `0.001`, "0.001", "0.001"},
		{"double", `-0.0001`, "-1.0E-4", "-1.0E-4"},
		{"double", `-0`, "-0.0", "-0.0"},
		{"double", `".5"`, "0.5", "0.5"},
		{"float", `0.1`, "0.1", "0.1"},
		{"float", `3.4e38`, "3.4E38", "3.4E38"},
		{"float", `3.5e38`, bad, bad},
		{"double", `1e-999`, bad, bad},
		{"double", `"NaN"`, bad, bad},
		{"double", `"0x10"`, bad, bad},
		{"double", `"1,5"`, bad, bad},

		{"decimal(10,5)", `"0000.01000"`, "0.01", "0.01"},
		{"decimal(10, 2)", `8E+1`, "80", "80"},
		{"decimal(20,15)", `1E-15`, "0.000000000000001", "0.000000000000001"},
		{"decimal(2,2)", `"-0.000"`, "0", "0"},
		{"decimal(4,2)", `-99.99`, "-99.99", "-99.99"},
		{"decimal(4,2)", `100`, bad, bad},
		{"decimal(4,2)", `0.001`, bad, bad},
		{"decimal(4,2)", `".-5"`, bad, bad},
		{"decimal(38)", `12345678901234567890123456789012345678`, "12345678901234567890123456789012345678", "12345678901234567890123456789012345678"},

		{"bytes", `"hé"`, "hé", `"aMOp"`},

		{"date", `"2024/3/9"`, "2024-03-09", `"2024-03-09"`},
		{"date", `20240309`, "2024-03-09", `"2024-03-09"`},
		{"date", `"9-MAR-2024"`, "2024-03-09", `"2024-03-09"`},
		{"date", `"25.03.2024"`, "2024-03-25", `"2024-03-25"`},
		{"date", `"3/25/2024"`, "2024-03-25", `"2024-03-25"`},
		{"date", `"2024-03-09 00:00:00"`, "2024-03-09", `"2024-03-09"`},
		{"date", `"03/09/2024"`, bad, bad},
		{"date", `"25/03/24"`, bad, bad},
		{"date", `"2023-02-29"`, bad, bad},
		{"date", `45360`, bad, bad},
		{"date", `"2024-03-09 07:05"`, bad, bad},
		{"time", `"7:05"`, "07:05:00", `"07:05:00"`},
		{"time", `"7:05:00.250 pm"`, "19:05:00", `"19:05:00.25"`},
		{"time", `"25:00"`, bad, bad},
		{"timestamp", `"2024-03-09T07:05:00.120Z"`, "2024-03-09 07:05:00", `"2024-03-09T07:05:00.12"`},
		{"timestamp", `"1900-03-09 07:05"`, "1900-03-09 07:05:00", `"1900-03-09T07:05:00"`},
		{"timestamp", `"2024-03-09"`, "2024-03-09 00:00:00", `"2024-03-09T00:00:00"`},
		{"timestamp", `"2024-03-09T07:05:00+02:00"`, bad, bad},
		{"timestamp", `1709967900`, bad, bad},

		{"array<int>", `"[1, \"2\", null]"`, "1\x022\x02", "[1,2,null]"},
		{"array<int>", `[]`, "", "[]"},
		{"array<int>", `"1;2"`, bad, bad},
		{"array<tinyint>", `[300]`, bad, bad},
		{"map<string,double>", `{"k":18,"k2":"21"}`, "k\x0318.0\x02k2\x0321.0", `{"k":18.0,"k2":21.0}`},
		{"map<int,date>", `{"07":"2024/3/9"}`, "7\x032024-03-09", `{"7":"2024-03-09"}`},
		{"map<int,int>", `{"1":1,"01":2}`, bad, bad},
		{"map<int,int>", `{"":1}`, bad, bad},
		{"map<string,int>", `[1]`, bad, bad},
		{"row<a array<int>, m map<string,int>>", `{"m":{"k":18,"k2":21},"a":[1,2,3]}`, "1\x032\x033\x02k\x0418\x03k2\x0421", `{"a":[1,2,3],"m":{"k":18,"k2":21}}`},
		{`{id = int, "full name": string}`, `["1","al"]`, "1\x02al", `{"id":1,"full name":"al"}`},
		{"row<a int, b int>", `{"b":1}`, "\x021", `{"a":null,"b":1}`},
		{"row<a int>", `{"a":1,"b":1}`, bad, bad},
		{"row<a int>", `[1,2]`, bad, bad},
	} {
		t.Run(c.as+" "+c.value, func(t *testing.T) {
			row := bytesRow(`{"v":` + c.value + `}`)
			assert.Equal(t, c.asText, outcome(newTestEncoder(t, with(text, unquoted, typed("v", c.as))), row))
			got := outcome(newTestEncoder(t, with(typed("v", c.as))), row)
			assert.Equal(t, c.asJSON, strings.TrimSuffix(strings.TrimPrefix(got, `{"v":`), "}"))
		})
	}
}

func TestColumnFormats(t *testing.T) {
	const bad = "!bad_value"
	for _, c := range []struct{ as, format, value, want string }{
		{"date", "%d/%m/%Y", `"03/04/2024"`, `"2024-04-03"`},
		{"date", "%d/%m/%Y", `"1/5/2024"`, `"2024-05-01"`},
		{"date", "%d/%m/%Y", `"31/04/2024"`, bad},
		{"date", "%d/%m/%Y", `"29/02/2023"`, bad},
		{"date", "%d/%m/%Y", `"03/04/24"`, bad},
		{"date", "%d/%m/%Y", `"01/01/0001"`, `"0001-01-01"`},
		{"date", "%d/%m/%Y", `""`, "null"},
		{"date", "%Y%m%d", `20240309`, `"2024-03-09"`},
		{"time", "%H.%M", `"7.05"`, `"07:05:00"`},
		{"timestamp", "%m/%d/%y %I:%M %p", `"3/2/24 7:05 PM"`, `"2024-03-02T19:05:00"`},
		{"timestamp", "%F %T%z", `"2024-03-09 07:05:00+0100"`, bad},
		{"timestamp_tz", "%d.%m.%Y %T%z", `"09.03.2024 07:05:00+0100"`, `"2024-03-09T07:05:00+01:00"`},
		{"date", "epoch_days", `-1`, `"1969-12-31"`},
		{"timestamp", "epoch_micros", `9007199254740993`, `"2255-06-05T23:47:34.740993"`},
		{"timestamp", "epoch_seconds", `"1709967900.123456789"`, `"2024-03-09T07:05:00.123456789"`},
		{"timestamp", "epoch_millis", `-1`, `"1969-12-31T23:59:59.999"`},
		{"timestamp", "epoch_seconds", `1709967900123`, bad},
		{"timestamp", "epoch_seconds", `1e400`, bad},
		{"timestamp_tz", "epoch_seconds", `0`, `"1970-01-01T00:00:00Z"`},
		{"time", "epoch_micros", `25500000000`, `"07:05:00"`},
		{"time", "epoch_seconds", `86400`, bad},
		{"date", "epoch_millis", `1709967900123`, bad},
		{"timestamp", "excel", `"45360.2951388889"`, `"2024-03-09T07:05:00"`},
		{"date", "excel", `1`, `"1900-01-01"`},
		{"date", "excel", `60`, bad},
		{"date", "excel", `61`, `"1900-03-01"`},
		{"time", "excel", `0.75`, `"18:00:00"`},
		{"decimal(10,2)", "1.234,5", `"-1.171,50"`, `-1171.5`},
		{"decimal(10,2)", "1.234,5", `"1.5"`, bad},
		{"decimal(10,2)", "1.234,5", `1.5`, `1.5`},
		{"int", "1.234,5", `"1.000"`, `1000`},
		{"int", "1,234.5", `"12,34,567"`, `1234567`},
		{"double", "1,234.5", `"0,123"`, bad},
		{"double", "1,234.5", `"1,5"`, bad},
	} {
		got := outcome(newTestEncoder(t, with(typed("v", c.as), noted("v", c.format))), bytesRow(`{"v":`+c.value+`}`))
		assert.Equal(t, c.want, strings.TrimSuffix(strings.TrimPrefix(got, `{"v":`), "}"), "%+v", c)
	}
}

func TestBadTypes(t *testing.T) {
	for as, want := range map[string]string{
		"":                            "is not a type",
		"varchar(10)":                 "is not a type",
		"int int":                     "unexpected",
		"decimal":                     `expected "("`,
		"decimal(2,3)":                "scale",
		"decimal(a)":                  "expected a number",
		"array<int":                   `expected ">"`,
		"map<int>":                    `expected ","`,
		"map<array<int>,int>":         "key cannot",
		"row<>":                       "expected a name",
		"row<a int, a int>":           "twice",
		strings.Repeat("array<", 100): "deeper",
	} {
		_, err := parseType(as)
		assert.ErrorContains(t, err, want, as)
	}
}

// Any type that parses must give valid JSON or a clean rejection, for any value.
func FuzzTypes(f *testing.F) {
	for _, seed := range [][2]string{
		{"decimal(10,2)", `"1.50"`},
		{"int", `"1e3"`},
		{"double", `"-.5E-9"`},
		{"timestamp", `"25.03.2024 7:05 pm"`},
		{`map<int, row<a array<float>, "b c": bytes>>`, `{"1":{"a":["1"],"b c":"x"}}`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, as, value string) {
		encoder, err := NewEncoder(with(typed("v", as)), new(notebook))
		if err != nil {
			require.ErrorContains(t, err, "column_types")
			return
		}
		if formatted, ok := formatOrReject(t, encoder, `{"v":`+value+`}`); ok {
			require.True(t, json.Valid(formatted), "%s", formatted)
		}
		formatOrReject(t, newTestEncoder(t, with(text, typed("v", as))), `{"v":`+value+`}`)
	})
}
