// Package kafka gives the binary a `redpanda` input: a consumer group member
// that commits an offset only when every earlier row of its partition has been
// acknowledged. It has the name of Redpanda Connect's, and docs/kafka.md
// says where the two differ.
package kafka

import (
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const name = "redpanda"

const (
	fieldSeedBrokers    = "seed_brokers"
	fieldTopics         = "topics"
	fieldGroup          = "consumer_group"
	fieldStartOffset    = "start_offset"
	fieldCommitPeriod   = "commit_period"
	fieldSessionTimeout = "session_timeout"
	fieldIsolation      = "transaction_isolation_level"
	fieldClientID       = "client_id"
	fieldTLS            = "tls"
	fieldSASL           = "sasl"
	fieldMechanism      = "mechanism"
	fieldUsername       = "username"
	fieldPassword       = "password"
	fieldBatchBytes     = "max_yield_batch_bytes"

	mechanismEntra = "entra_id"
)

func init() {
	catalog.AddInput(catalog.Input{Name: name, Spec: spec, Commits: true, Pretend: pretend, Inspect: func(parsed *service.ParsedConfig) (catalog.Target, error) {
		config, err := load(parsed)
		return newHealth(config, nil), err
	}})
	catalog.Note(service.RegisterBatchInput(name, spec(), func(parsed *service.ParsedConfig, resources *service.Resources) (service.BatchInput, error) {
		config, err := load(parsed)
		if err != nil {
			return nil, err
		}
		return newInput(config, resources), nil
	}))
}

var spec = sync.OnceValue(func() *service.ConfigSpec {
	fields := service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads rows from Kafka topics.").
		Description(`An offset is committed only when every earlier row of its partition is acknowledged. A row that is rejected through its own fault pauses its partition.

Each message has the record's headers as metadata, and `+"`kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_timestamp_ms`, `kafka_timestamp_unix` and `kafka_tombstone_message`.").
		Fields(
			service.NewStringListField(fieldSeedBrokers).Description("Brokers to start from. An entry may hold several, separated by commas.").Example([]string{"localhost:9092"}),
			service.NewStringListField(fieldTopics).Description("The topics to read. An entry may hold several, separated by commas."),
			service.NewStringField(fieldGroup).Description("The group, whose members share the partitions and commit their offsets. With none, each start reads from `start_offset`.").Optional(),
			service.NewStringAnnotatedEnumField(fieldStartOffset, map[string]string{
				"earliest":  "The oldest record.",
				"latest":    "The next record to be produced. That offset is committed at once, so a restart loses nothing.",
				"committed": "Nowhere: the partition is reported and not read.",
			}).Description("Where to start in a partition that has no committed offset.").Default("earliest"),
			service.NewDurationField(fieldCommitPeriod).Description("The time between commits. A stop or a rebalance commits at once.").Default("5s"),
			service.NewDurationField(fieldSessionTimeout).Description("How long the partitions of a process that was killed wait before another takes them.").Default("30s"),
			service.NewStringAnnotatedEnumField(fieldIsolation, map[string]string{
				"read_committed":   "Only the records of transactions that were committed, and those outside any.",
				"read_uncommitted": "The records of open and aborted transactions too.",
			}).Description("Which records to read.").Default("read_committed"),
			service.NewStringField(fieldClientID).Description("The name by which brokers know this client.").Default("azqueue-connect"),
			service.NewTLSToggledField(fieldTLS),
			service.NewObjectListField(fieldSASL,
				service.NewStringEnumField(fieldMechanism, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", mechanismEntra, "none").Description("The SASL mechanism. `entra_id` signs in to Event Hubs without a key."),
				service.NewStringField(fieldUsername).Description("The user's name.").Default(""),
				service.NewStringField(fieldPassword).Description("The user's password.").Secret().Default(""),
				options.EntraField(),
			).Description("Ways to authenticate, in order of preference.").Optional(),
			service.NewAutoRetryNacksToggleField().Description("Whether to hold on to a rejected row. If not, it is logged and passed over, and so lost."),
			service.NewStringField(fieldBatchBytes).Description("Gathers a partition's records into batches of up to this size, for processors that work on batches. By default each record travels alone, which is as fast and ties each error to one record.").Example("32KB").Advanced().Optional(),
		)
	return options.Linted(fields, "lint_redpanda_input", parse, nil)
})
