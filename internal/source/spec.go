// Package source is the queue input: its fields, receiving, leases and the poison queue.
// A message is deleted only once the ledger has all its rows as delivered.
package source

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

const (
	fieldBatchSize     = "batch_size"
	fieldLease         = "visibility_timeout_seconds"
	fieldPollInterval  = "poll_interval_ms"
	fieldMaxLeased     = "max_in_flight_messages"
	fieldPoisonQueue   = "poison_queue"
	fieldMaxDequeues   = "max_dequeue_count"
	fieldStopWhenEmpty = "stop_when_empty"

	weekSeconds = 7 * 24 * 60 * 60
	mostLeased  = 1_000_000
	// leastTimeout keeps a very short lease from leaving no time for a retry.
	leastTimeout = 5 * time.Second
	// connections is the number of deletes under way at once. Each message takes one, so they set the pace.
	connections = 128
)

// Spec describes the input's fields. docs/fields.md is generated from it.
var Spec = sync.OnceValue(func() *service.ConfigSpec {
	spec := service.NewConfigSpec().
		Stable().
		Categories("Services", "Azure").
		Summary("Reads rows from a queue in Azure Queue Storage, with the options of SeaTunnel's AzureQueueStorage source.").
		Description("It undoes what the output of the same name did, and takes the same fields for that. A message is deleted only after all its rows are acknowledged, and is never dropped. The input never creates a queue.\n\n"+
			"Each row has the metadata `queue_storage_queue_name`, `queue_storage_message_id`, `queue_storage_insertion_time` and `queue_storage_dequeue_count`.").
		Fields(options.AccountFields()...).
		Fields(options.MessageFields()...).
		Fields(
			service.NewIntField(fieldBatchSize).Description("The messages to ask for in each receive, from 1 to 32.").Default(queue.MaxBatch),
			service.NewIntField(fieldLease).Description("The lease: how long a received message is hidden from others, from 1 to 604,800. It is renewed until the message is settled.").Default(300),
			service.NewIntField(fieldPollInterval).Description("The longest wait between receives on an empty queue.").Default(1000),
			service.NewIntField(fieldMaxLeased).Description("The most messages that are leased and not yet deleted. It must be at least `batch_size`.").Default(1000),
			options.TimeoutField("The time for one receive, renewal or delete, retries included, in milliseconds. A shorter lease shortens it."),
			service.NewStringField(fieldPoisonQueue).Description("A queue of the same account, which must exist. A message that cannot be decoded, or has a bad row, moves there unchanged. Without one, such a message stays in its queue.").Example("events-poison").Optional(),
			service.NewIntField(fieldMaxDequeues).Description("The number of deliveries after which a message that another output keeps refusing counts as bad.").Default(5),
			service.NewBoolField(fieldStopWhenEmpty).Description("Whether to end once the queue shows no message and all are settled.").Default(false),
		).
		Example("Packed rows, with a poison queue", "", `
input:
  azure_queue_storage_seatunnel:
    queue_name: events
    authentication_type: connection_string
    connection_string: "${AZURE_STORAGE_CONNECTION_STRING}"
    pack:
      enabled: true
    poison_queue: events-poison
`)
	return options.Linted(spec, "lint_azure_queue_input", parse, map[string]string{
		"schema":                     "give the names in columns, and the types in column_types",
		"dequeue_visibility_timeout": "set visibility_timeout_seconds",
		"max_in_flight":              "set max_in_flight_messages, or leave it out",
		"track_properties":           "remove it; the metric azure_queue_depth has the queue's depth",
	})
})

// Entry is what the commands know of the input.
var Entry = catalog.Input{
	Name: catalog.QueueComponent, Commits: true, Spec: Spec,
	Pretend: func(parsed *service.ParsedConfig) (func(*service.Message), error) {
		config, err := options.Read(parsed, parse)
		count := 0
		return func(row *service.Message) {
			count++
			describer(config.QueueName, queue.Received{ID: fmt.Sprint(count), Inserted: time.Now(), DequeueCount: 1})(row)
		}, err
	},
	Inspect: func(parsed *service.ParsedConfig) (catalog.Target, error) {
		config, err := options.Read(parsed, parse)
		if err != nil {
			return nil, err
		}
		return open(config, nil)
	},
}

type config struct {
	options.Shared
	batchSize, maxLeased, maxDequeues int
	lease, pollInterval               time.Duration
	// poison is nil without a poison queue.
	poison        *queue.Address
	stopWhenEmpty bool
}

func parse(r *options.Reader) config {
	c := config{
		Shared:        r.Shared(),
		batchSize:     r.Positive(fieldBatchSize, queue.MaxBatch),
		maxLeased:     r.Positive(fieldMaxLeased, mostLeased),
		maxDequeues:   r.Positive(fieldMaxDequeues, math.MaxInt32),
		lease:         time.Duration(r.Positive(fieldLease, weekSeconds)) * time.Second,
		pollInterval:  time.Duration(r.Positive(fieldPollInterval, math.MaxInt32)) * time.Millisecond,
		stopWhenEmpty: r.Get(r.FieldBool, fieldStopWhenEmpty),
	}
	if c.maxLeased < c.batchSize {
		r.Fail(fieldMaxLeased, "must be at least %s, which is %d", fieldBatchSize, c.batchSize)
	}
	if r.Has(fieldPoisonQueue) {
		c.poison = r.Sibling(c.Shared, fieldPoisonQueue)
	}
	_, err := payload.NewDecoder(c.Payload, nil)
	r.Keep(err)
	return c
}

func open(c config, observer queue.Observer) (health.Services, error) {
	services, err := health.Open(c.Shared, queue.Config{IsReader: true, MaxInFlight: connections, Timeout: min(c.Timeout, max(c.lease, leastTimeout))}, observer)
	if err == nil && c.poison != nil {
		// A poison message waits for a person, so it must not expire.
		services.Poison, err = queue.New(queue.Config{Address: *c.poison, MaxInFlight: connections, Timeout: c.Timeout, TTLSeconds: -1}, observer)
	}
	return services, err
}
