package sink

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func TestMain(m *testing.M) {
	// A seed on the command line replaces this one.
	_ = flag.Set("rapid.seed", "1")
	goleak.VerifyTestMain(m)
}

func newTestWriter(t *testing.T, behaviour queuetest.Behaviour, fields string) (*writer, *queuetest.StandIn) {
	server := queuetest.StartStandIn(nil, behaviour)
	t.Cleanup(server.Stop)
	parsed, err := Spec().ParseYAML(fmt.Sprintf("{queue_name: events, authentication_type: connection_string, connection_string: %q, %s}", server.ConnectionString(), fields), nil)
	require.NoError(t, err)
	built, _, _, err := Build(parsed, service.MockResources())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, built.Close(t.Context())) })
	return built.(*writer), server
}

func batchOf(rows ...string) (batch service.MessageBatch) {
	for _, row := range rows {
		batch = append(batch, service.NewMessage([]byte(row)))
	}
	return batch
}

func numbered(count, size int) (rows []string) {
	for i := range count {
		rows = append(rows, fmt.Sprintf(`{"id":"%0*d"}`, size-9, i))
	}
	return rows
}

// write returns each row's code, or "" for one that is acknowledged.
func write(t *testing.T, w *writer, batch service.MessageBatch) []fault.Code {
	codes, index := make([]fault.Code, len(batch)), batch.Index()
	if err := w.WriteBatch(t.Context(), batch); err != nil {
		var marked *service.BatchError
		if !errors.As(err, &marked) {
			return slices.Repeat([]fault.Code{fault.CodeOf(err)}, len(batch))
		}
		marked.WalkMessagesIndexedBy(index, func(i int, _ *service.Message, err error) bool {
			if err != nil {
				codes[i] = fault.CodeOf(err)
			}
			return true
		})
	}
	return codes
}

func TestOneBatchFillsAllSlots(t *testing.T) {
	w, server := newTestWriter(t, queuetest.Behaviour{Latency: 500 * time.Millisecond}, "")
	rows := numbered(500, 20)
	require.NoError(t, w.WriteBatch(t.Context(), batchOf(rows...)))
	assert.ElementsMatch(t, rows, server.Texts())
	assert.Equal(t, 100, server.Stats().MostInFlight)
	assert.Equal(t, 100, server.Stats().Connections)
}

func TestManyBatchesShareTheSlots(t *testing.T) {
	w, server := newTestWriter(t, queuetest.Behaviour{Latency: 20 * time.Millisecond}, "max_in_flight: 7")
	var batches sync.WaitGroup
	for range 20 {
		batches.Go(func() { assert.NoError(t, w.WriteBatch(t.Context(), batchOf(numbered(15, 20)...))) })
	}
	batches.Wait()
	assert.Equal(t, 300, server.Stats().Stored)
	assert.Equal(t, 7, server.Stats().MostInFlight)
}

func TestTheErrorMarksExactlyTheRowsNotStored(t *testing.T) {
	tooEscaped := `{"a":"` + strings.Repeat("&", 60000) + `"}`
	w, server := newTestWriter(t, queuetest.Behaviour{}, "")
	codes := write(t, w, batchOf(`{"a":1}`, "oops", "", numbered(1, 65537)[0], tooEscaped, `{"a":2}`))
	assert.Equal(t, []fault.Code{"", fault.NotJSON, "", fault.TooLarge, fault.Refused, ""}, codes)
	assert.ElementsMatch(t, []string{`{"a":1}`, `{"a":2}`}, server.Texts())
	assert.Equal(t, 3, server.Stats().Requests)
}

func TestAnOutageIsTheHeadlineOfAMixedBatch(t *testing.T) {
	w, _ := newTestWriter(t, queuetest.Behaviour{NoQueue: true}, "")
	assert.Equal(t, fault.QueueNotFound, fault.CodeOf(w.WriteBatch(t.Context(), batchOf("oops", `{"a":1}`, "oops"))))
}

func TestAnyAcceptedRowReadsBackThroughAStrictXMLParser(t *testing.T) {
	w, server := newTestWriter(t, queuetest.Behaviour{}, "format: raw")
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"]]>", "]]", ">", "<", "&", "&amp;", "\r", "\r\n", "\n", " ", "\t", "\"", "</MessageText>", "\u0085", "\u2028", "\uFFFD", "\uFFFE", "\xff",
	}))
	rapid.Check(t, func(rt *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 5), 5, 5).Draw(rt, "rows") {
			row, before := "."+strings.Join(parts, ""), server.Stats().Sends
			if code := write(t, w, batchOf(row))[0]; code != "" {
				require.Contains(rt, []fault.Code{fault.IllegalCharacter, fault.InvalidUTF8}, code)
				require.Equal(rt, before, server.Stats().Sends)
			} else {
				require.Equal(rt, row, server.Entries()[before].Text)
			}
		}
	})
	assert.Greater(t, server.Stats().Stored, 50)
}

func TestPacking(t *testing.T) {
	t.Run("a lone row leaves by itself, as an array", func(t *testing.T) {
		w, server := newTestWriter(t, queuetest.Behaviour{}, "pack: {enabled: true}")
		require.NoError(t, w.WriteBatch(t.Context(), batchOf(`{"a":1}`)))
		assert.Equal(t, []string{`[{"a":1}]`}, server.Texts())
	})

	t.Run("a bad row leaves its neighbours alone", func(t *testing.T) {
		w, server := newTestWriter(t, queuetest.Behaviour{}, "format: raw, pack: {enabled: true, max_rows: 2}")
		assert.Equal(t, []fault.Code{"", fault.BadValue, "", ""}, write(t, w, batchOf("a", "b\nc", "d", "e")))
		assert.ElementsMatch(t, []string{"a", "d", "e"}, strings.Split(strings.Join(server.Texts(), "\n"), "\n"))
		assert.GreaterOrEqual(t, server.Stats().Stored, 2)
	})

	t.Run("a refused message is split, so that only the guilty row fails", func(t *testing.T) {
		w, server := newTestWriter(t, queuetest.Behaviour{}, "format: raw, pack: {enabled: true}")
		heavy := strings.Repeat("&", 15000)
		assert.Equal(t, []fault.Code{"", "", "", fault.Refused, ""}, write(t, w, batchOf(heavy, heavy, "a", heavy+heavy, "b")))
		assert.ElementsMatch(t, []string{heavy, heavy, "a", "b"}, strings.Split(strings.Join(server.Texts(), "\n"), "\n"))
	})

	t.Run("a failed message fails all its rows", func(t *testing.T) {
		w, _ := newTestWriter(t, queuetest.Behaviour{NoQueue: true}, "pack: {enabled: true}")
		assert.Equal(t, slices.Repeat([]fault.Code{fault.QueueNotFound}, 3), write(t, w, batchOf(numbered(3, 20)...)))
	})

	t.Run("rows share a message only if they share a delay", func(t *testing.T) {
		w, server := newTestWriter(t, queuetest.Behaviour{}, `pack: {enabled: true}, visibility_delay: "${! this.d }s"`)
		require.NoError(t, w.WriteBatch(t.Context(), batchOf(slices.Repeat([]string{`{"d":1}`, `{"d":2}`, `{"d":3}`}, 50)...)))
		total := 0
		for _, entry := range server.Entries() {
			var rows []struct{ D json.Number }
			require.NoError(t, json.Unmarshal([]byte(entry.Text), &rows))
			for _, row := range rows {
				assert.Equal(t, entry.Delay, row.D.String())
			}
			total += len(rows)
		}
		assert.Equal(t, 150, total)
		assert.Less(t, server.Stats().Stored, 50)
	})
}
