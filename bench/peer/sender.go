package main

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// sender hands each message's bytes to the SDK.
type sender struct{ baseline }

func newSender(parsed *service.ParsedConfig, _ *service.Resources) (_ service.Output, inFlight int, _ error) {
	b, err := newBaseline(parsed)
	if b.tuning == "pooled" {
		return sender{b}, pooledConnections, err
	}
	return sender{b}, 64, err
}

func (s sender) Write(ctx context.Context, message *service.Message) error {
	text, err := message.AsBytes()
	if err == nil {
		_, err = s.client.EnqueueMessage(ctx, string(text), nil)
	}
	return err
}
