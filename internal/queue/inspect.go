package queue

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// MaxBatch is the most messages that the service gives or shows at once.
const MaxBatch = 32

// Need is the work that a probe checks the credential for.
type Need int

// The needs.
const (
	Sending Need = iota
	Receiving
)

// Properties is what a probe learned of the queue.
type Properties struct {
	// Readable is false if the credential is genuine but may not read the
	// queue's properties, in which case the queue may or may not exist.
	Readable bool
	// Depth is the approximate number of messages, hidden ones included.
	Depth int
}

// Probe checks the endpoint, the credential and the queue, and changes nothing.
// It accepts a credential that may do only the work that is needed.
func (c *Client) Probe(ctx context.Context, need Need) (Properties, error) {
	properties, err := c.Properties(ctx)
	switch {
	case err != nil:
		return properties, err
	case need == Receiving:
		return properties, c.storage.CheckSAS(storage.Receive)
	}
	return properties, c.storage.CheckSAS(storage.Send)
}

// Properties is Probe for a caller that means neither to send nor to receive.
func (c *Client) Properties(ctx context.Context) (Properties, error) {
	var reply azqueue.GetQueuePropertiesResponse
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.InspectQueue}, func(ctx context.Context) (err error) {
		reply, err = c.sdk.GetProperties(ctx, nil)
		return err
	})
	switch {
	case failed != nil && failed.Cause == storage.Forbidden:
		return Properties{}, nil
	case failed != nil:
		return Properties{}, failed.Err()
	case reply.ApproximateMessagesCount == nil:
		return Properties{Readable: true}, nil
	}
	return Properties{Readable: true, Depth: int(*reply.ApproximateMessagesCount)}, nil
}

// Peek returns the texts of up to 32 visible messages, and hides none of them.
func (c *Client) Peek(ctx context.Context) ([]string, error) {
	var reply azqueue.PeekMessagesResponse
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.Peek}, func(ctx context.Context) (err error) {
		reply, err = c.sdk.PeekMessages(ctx, &azqueue.PeekMessagesOptions{NumberOfMessages: new(int32(MaxBatch))})
		return err
	})
	if failed != nil {
		return nil, failed.Err()
	}
	texts := make([]string, len(reply.Messages))
	for i, message := range reply.Messages {
		if message.MessageText != nil {
			texts[i] = *message.MessageText
		}
	}
	return texts, nil
}

// Create creates the queue, and succeeds if it is already there.
func (c *Client) Create(ctx context.Context) error {
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.CreateQueue}, func(ctx context.Context) error {
		_, err := c.sdk.Create(ctx, nil)
		return err
	})
	if failed != nil && failed.Cause == storage.AlreadyExists {
		return nil
	}
	return failed.Err()
}
