package kafka

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

func newMessage(r *kgo.Record) *service.Message {
	message := service.NewMessage(r.Value)
	describe(message, r)
	return message
}

func describe(message *service.Message, r *kgo.Record) {
	// Headers first, so that none can pose as the record's own metadata.
	for _, header := range r.Headers {
		message.MetaSetMut(header.Key, string(header.Value))
	}
	message.MetaSetMut("kafka_key", string(r.Key))
	message.MetaSetMut("kafka_topic", r.Topic)
	message.MetaSetMut("kafka_partition", int(r.Partition))
	message.MetaSetMut("kafka_offset", int(r.Offset))
	message.MetaSetMut("kafka_timestamp_ms", r.Timestamp.UnixMilli())
	message.MetaSetMut("kafka_timestamp_unix", r.Timestamp.Unix())
	message.MetaSetMut("kafka_tombstone_message", r.Value == nil)
}

// pretend returns a function that gives messages the metadata of successive
// records in the input's first topic, so that a preview's mappings can read it.
func pretend(parsed *service.ParsedConfig) (func(*service.Message), error) {
	c, err := options.Read(parsed, parse)
	var offset int64
	return func(message *service.Message) {
		describe(message, &kgo.Record{Topic: c.topics[0], Offset: offset, Timestamp: time.Now(), Value: []byte{}})
		offset++
	}, err
}
