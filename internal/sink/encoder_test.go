package sink

import (
	"errors"
	"math"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

func TestEngineMessages(t *testing.T) {
	copyRow, err := bloblang.Parse("root = this")
	require.NoError(t, err)
	fail := func(m *service.Message) { m.SetError(errors.New("cannot redact 4111-1111")) }
	mapped := func(m *service.Message) {
		result, err := m.BloblangQuery(copyRow)
		require.NoError(t, err)
		*m = *result
	}
	for _, c := range []struct {
		name, content string
		change        func(*service.Message)
		want          string
	}{
		{"bytes that a check has parsed keep their order", `{"z":1,"a":2}`, func(m *service.Message) { _, _ = m.AsStructured() }, `{"z":1,"a":2}`},
		{"a mapping sorts", `{"z":1.10,"a":2}`, mapped, `{"a":2,"z":1.10}`},
		{"a mapping cannot hide invalid UTF-8", "{\"a\":\"\xe9\"}", mapped, "invalid_utf8: byte 6"},
		{"nor half a surrogate pair", `{"a":"\ud83d"}`, mapped, "surrogate"},
		{"a U+FFFD that was there is kept", "{\"z\":\"\uFFFD\",\"a\":1}", mapped, "{\"a\":1,\"z\":\"\uFFFD\"}"},
		{"NaN is not blank", "", func(m *service.Message) { m.SetStructured(map[string]any{"a": math.NaN()}) }, "bad_value: "},
		{"a failed processor", `{"card":"4111-1111"}`, fail, "processor_failed: "},
		{"a processor that failed on a tombstone", "", fail, "blank row"},
		{"a bad delay", `{}`, func(m *service.Message) { m.MetaSet("delay", "4111") }, "bad_delay: "},
		{"a delay past the ttl", `{}`, func(m *service.Message) { m.MetaSet("delay", "1h") }, "bad_delay: "},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, encoder, err := load(good + `ttl: 1h, visibility_delay: '${! @delay.or("") }'`)
			require.NoError(t, err)
			message := service.NewMessage([]byte(c.content))
			source := ledger.Of(service.MockResources()).NewEndless()
			entries := source.Enter(1, func(int) ledger.Reading { return ledger.Reading{Content: []byte(c.content)} })
			message = new(ledger.Ticket).Issue(&entries[0], message, nil)
			c.change(message)
			row, err := encoder.Row(service.MessageBatch{message}, 0)
			if err != nil {
				row.Text = []byte(err.Error())
			}
			assert.Contains(t, string(row.Text), c.want)
			assert.NotContains(t, string(row.Text), "4111")
		})
	}
}
