package main

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/errgroup"
)

// reader renews no lease. Unless it is pooled, it has the stock input's habits: one receive
// at a time, then the queue's properties, and a batch's deletes one after another.
type reader struct {
	baseline
	received  chan []*azqueue.DequeuedMessage
	count     int32
	receivers int
	deleters  int
	// unsettled keeps the receives from running far ahead of the deletes.
	unsettled chan struct{}
}

func newReader(parsed *service.ParsedConfig, _ *service.Resources) (service.BatchInput, error) {
	b, err := newBaseline(parsed)
	r := &reader{baseline: b, received: make(chan []*azqueue.DequeuedMessage), count: 32, receivers: 1, deleters: 1}
	switch b.tuning {
	case "stock":
		r.count = 10
	case "pooled":
		r.receivers, r.deleters = 6, 32
	}
	return r, err
}

func (r *reader) Connect(context.Context) error {
	r.unsettled = make(chan struct{}, 1000/r.count)
	for range r.receivers {
		go r.receiveForEver(context.Background())
	}
	return nil
}

func (r *reader) receiveForEver(ctx context.Context) {
	for {
		r.unsettled <- struct{}{}
		reply, err := r.client.DequeueMessages(ctx, &azqueue.DequeueMessagesOptions{NumberOfMessages: &r.count})
		if err != nil || len(reply.Messages) == 0 {
			<-r.unsettled
			time.Sleep(time.Second)
			continue
		}
		if r.tuning != "pooled" {
			_, _ = r.client.GetProperties(ctx, nil) // Only its time matters here.
		}
		r.received <- reply.Messages
	}
}

func (r *reader) ReadBatch(ctx context.Context) (batch service.MessageBatch, _ service.AckFunc, _ error) {
	var messages []*azqueue.DequeuedMessage
	select {
	case messages = <-r.received:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	for _, message := range messages {
		batch = append(batch, service.NewMessage([]byte(*message.MessageText)))
	}
	return batch, func(ctx context.Context, failure error) error {
		defer func() { <-r.unsettled }()
		var deletes errgroup.Group
		deletes.SetLimit(r.deleters)
		for _, message := range messages {
			deletes.Go(func() error {
				_, err := r.client.DeleteMessage(ctx, *message.MessageID, *message.PopReceipt, nil)
				return err
			})
		}
		return errors.Join(failure, deletes.Wait())
	}, nil
}
