// Package sink is the output: its fields, the way from an engine's message to a
// queue message, and dead letters. It notes each row's fate on the row's ticket.
package sink

import (
	"math"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
)

const (
	fieldMaxRows     = "pack.max_rows"
	fieldTTL         = "ttl"
	fieldDelay       = "visibility_delay"
	fieldMaxInFlight = "max_in_flight"
	// FieldDeadLetter holds an output, which is built apart from the rest of the config.
	FieldDeadLetter = "dead_letter"

	// mostInFlight stops a slip of the finger from starting millions of goroutines.
	// One address has no more ports to connect from.
	mostInFlight = 65535
)

// Spec describes the output's fields. docs/fields.md is generated from it.
var Spec = sync.OnceValue(func() *service.ConfigSpec {
	spec := service.NewConfigSpec().
		Stable().
		Categories("Services", "Azure").
		Summary("Sends rows to a queue in Azure Queue Storage, with the options of SeaTunnel's AzureQueueStorage sink.").
		Description("Each row becomes one queue message, or shares one with `pack`. A row is acknowledged only after the service has stored it, so delivery is at least once, in no particular order. The output never creates a queue.").
		Fields(options.AccountFields()...).
		Fields(options.MessageFields(
			service.NewIntField("max_rows").Description("The most rows in one message. By default, as many as fit.").Example(100).Optional(),
		)...).
		Fields(
			service.NewStringField(fieldTTL).
				Description("How long a message lives: a duration of at least `1s`, or `never`. By default, the service's 7 days.").
				Examples("36h", "30d", "never").
				Optional(),
			service.NewInterpolatedStringField(fieldDelay).
				Description("How long a message stays hidden after it is sent: up to 7 days, and below `ttl`. It is rounded up to whole seconds, and an empty one is no delay.").
				Examples("30s", `${! @delay.or("0s") }`).
				Optional(),
			service.NewOutputField(FieldDeadLetter).
				Description("An output that takes each row that is rejected through its own fault, as one line of JSON with the reason and the row's metadata. It takes nothing in an outage.").
				Optional(),
			service.NewIntField(fieldMaxInFlight).
				Description("The most sends under way at once, whatever the shape of the batches. At the limit, writes wait.").
				Default(100),
			options.TimeoutField("The time for one message's send, retries included, in milliseconds. A wait for a slot ends when no send has succeeded for this long."),
		).
		Example("JSON with a connection string", "Each row arrives as a compact JSON object, and a bad row goes to a file.", `
output:
  azure_queue_storage_seatunnel:
    queue_name: events
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    dead_letter:
      file:
        path: rejected.jsonl
`)
	return options.Linted(spec, "lint_azure_queue_output", parse, map[string]string{
		"batching":     "the service has no batch call; remove it, or set pack to put many rows in one message",
		"plugin_input": "choose an output's rows with a switch or broker output",
		"parallelism":  "set max_in_flight, or run more processes",
	})
})

// Config is an output's config, parsed and checked.
type Config struct {
	options.Shared
	maxInFlight int
	ttlSeconds  int32
	delay       delayRule
}

// Parse makes no request. Its error names each field that is wrong, and holds no credential.
func Parse(parsed *service.ParsedConfig) (Config, error) { return options.Read(parsed, parse) }

func parse(r *options.Reader) Config {
	c := Config{Shared: r.Shared(), maxInFlight: r.Positive(fieldMaxInFlight, mostInFlight), ttlSeconds: parseTTL(r)}
	c.delay = parseDelay(r, c.ttlSeconds)
	if r.Has(fieldMaxRows) {
		c.Wire.MaxRows = r.Positive(fieldMaxRows, math.MaxInt32)
		if !c.Wire.Pack {
			r.Fail(fieldMaxRows, "would be ignored; set pack.enabled: true, or remove it")
		}
	}
	_, err := payload.NewEncoder(c.Payload, nil)
	r.Keep(err)
	return c
}
