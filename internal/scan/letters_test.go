package scan

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/azqueueconnect/azqueue-connect/internal/letter"
)

func TestMain(m *testing.M) {
	// A seed on the command line replaces this one.
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// openLetters returns the letters that open, and the number of pieces that do not.
func openLetters(t require.TestingT, file []byte) (opened []letter.Letter, spoilt int) {
	reader := letterReader{lines: newLineReader(bytes.NewReader(file), "\n", maxLetterBytes)}
	for {
		message, err := reader.next()
		if err == io.EOF { //nolint:errorlint // as the input does
			return opened, spoilt
		}
		require.NoError(t, err)
		if message.GetError() != nil {
			spoilt++
		} else {
			opened = append(opened, asLetter(message))
		}
	}
}

func asLetter(message *service.Message) letter.Letter {
	l := letter.Letter{Metadata: map[string]any{}}
	row, _ := message.AsBytes()
	l.Row = append([]byte{}, row...)
	_ = message.MetaWalkMut(func(key string, value any) error {
		l.Metadata[key] = value
		return nil
	})
	return l
}

var texts = rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
	rapid.SampledFrom([]string{"code", "error", "base64:", `{"code":"`, "\n", "9007199254740993"}))

func metadataValues(depth int) *rapid.Generator[any] {
	values := []*rapid.Generator[any]{
		texts.AsAny(), rapid.Int().AsAny(), rapid.Int64().AsAny(), rapid.Uint64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(),
		rapid.Map(texts, func(text string) any { return []byte(text) }),
		rapid.SampledFrom([]any{nil, math.Inf(-1), json.Number("1.10"), time.Unix(1709967900, 5).UTC()}),
	}
	if depth < 2 {
		values = append(values, rapid.SliceOfN(metadataValues(depth+1), 1, 3).AsAny(), rapid.MapOfN(texts, metadataValues(depth+1), 0, 3).AsAny())
	}
	return rapid.OneOf(values...)
}

func TestAnyRowAndMetadataComeBackAndAPartialLetterSpoilsNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file []byte
		var want []letter.Letter
		cuts := 0
		for range rapid.IntRange(1, 4).Draw(t, "letters") {
			kept := letter.Letter{Row: []byte("." + texts.Draw(t, "row")), Metadata: rapid.MapOfN(texts, metadataValues(0), 0, 4).Draw(t, "metadata")}
			written := kept
			written.Code, written.Error = "not_json", texts.Draw(t, "error")
			line := written.Append(nil)
			require.True(t, json.Valid(line) && !bytes.Contains(line, []byte("\n")))
			if rapid.Bool().Draw(t, "follows a cut") {
				file, cuts = append(file, line[:rapid.IntRange(1, len(line)-1).Draw(t, "cut")]...), cuts+1
			}
			file, want = append(append(file, line...), '\n'), append(want, kept)
		}
		got, spoilt := openLetters(t, file)
		require.Equal(t, want, got)
		require.Equal(t, cuts, spoilt)
	})
}

func TestLettersThatAFallbackWroteOpenToo(t *testing.T) {
	got, _ := openLetters(t, []byte(`{"error":"not_json: ...","offset":7,"partition":0,"row_base64":"/w==","topic":"rows"}`))
	assert.Equal(t, []letter.Letter{{Row: []byte{0xff}, Metadata: map[string]any{"kafka_topic": "rows", "kafka_partition": 0, "kafka_offset": 7}}}, got)
}

// Whatever stands before it, a whole letter opens, and each other line is reported or opened.
func FuzzLetters(f *testing.F) {
	f.Add(`{"code":"a","error":"","metadata":{"k":[1]},"metadata_types":{"k":["int8"]},"row":"x"}` + "\n" + `{"code":"`)
	f.Fuzz(func(t *testing.T, before string) {
		last := letter.Letter{Code: "not_json", Row: []byte("last"), Metadata: map[string]any{}}
		got, spoilt := openLetters(t, last.Append([]byte(before)))
		require.Equal(t, "last", string(got[len(got)-1].Row))
		require.GreaterOrEqual(t, len(got)+spoilt, strings.Count(before, "\n")+1)
	})
}
