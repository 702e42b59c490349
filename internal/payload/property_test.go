package payload

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

func TestMain(m *testing.M) {
	// A seed on the command line replaces this one.
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func formatOrReject(t require.TestingT, encoder *Encoder, row string) ([]byte, bool) {
	formatted, err := encoder.Format(bytesRow(row))
	if err != nil && !errors.Is(err, ErrBlank) {
		require.Equal(t, fault.Row, fault.KindOf(err), "%v", err)
		require.NotContains(t, err.Error(), "\n")
	}
	return formatted.Text, err == nil
}

func TestQuotedTextSplitsBackIntoItsFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]rune(",;| \té")).Draw(t, "separator")
		fields := rapid.SliceOfN(rapid.StringOf(rapid.SampledFrom([]rune("a\",;| \t\né🚲"))), 2, 6).Draw(t, "fields")
		row, err := json.Marshal(fields)
		require.NoError(t, err)
		formatted, ok := formatOrReject(t, newTestEncoder(t, with(text, delimiter(string(separator)))), string(row))
		require.True(t, ok)

		reader := csv.NewReader(bytes.NewReader(formatted))
		// A quote inside a value is left bare.
		reader.Comma, reader.LazyQuotes = separator, true
		records, err := reader.ReadAll()
		require.NoError(t, err)
		require.Equal(t, [][]string{fields}, records)
	})
}

// The standard library is the judge of what JSON is, and of its compact form.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{`{"a": [1.10, {"b": null}], "b": "\u00e9\ud83d\ude00"}`, `["a,b", "\"", 1]`, "{\"a\":\"\uFFFE\"}", `{"a":1}}`, "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, row string) {
		formatted, ok := formatOrReject(t, newTestEncoder(t, with()), row)
		var compact bytes.Buffer
		isObject := json.Compact(&compact, []byte(strings.TrimPrefix(row, "\uFEFF"))) == nil && compact.Bytes()[0] == '{'
		if len(row) < maxDepth {
			require.Equal(t, isObject && utf8.ValidString(row), ok)
		}
		if ok {
			require.Equal(t, string(escapeNonCharacters(compact.Bytes())), string(formatted))
		}

		for _, config := range []Config{with(text), with(text, columns("a", "b")), with(columns("a", "b"))} {
			if formatted, ok := formatOrReject(t, newTestEncoder(t, config), row); ok {
				require.True(t, utf8.Valid(formatted))
				require.Positive(t, compact.Len(), "took a row that is not JSON")
			}
		}
	})
}
