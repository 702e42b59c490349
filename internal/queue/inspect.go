package queue

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// MaxBatch is the most messages that the service gives or shows at once.
const MaxBatch = 32

// Properties is what a probe learned of the queue.
type Properties struct {
	// Readable is false if the credential is genuine but may not read the
	// queue's properties, in which case the queue may or may not exist.
	Readable bool
	// Depth is the approximate number of messages, hidden ones included.
	Depth int
}

// Probe checks the endpoint, the credential and the queue, and changes nothing.
// It accepts a credential that may do only the given work.
func (c *Client) Probe(ctx context.Context, work *storage.Operation) (Properties, error) {
	properties, err := c.Properties(ctx)
	if err != nil {
		return properties, err
	}
	return properties, c.storage.CheckSAS(work)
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

// Peek returns up to 32 visible messages, and hides none of them.
func (c *Client) Peek(ctx context.Context) ([]Received, error) {
	return c.list(ctx, storage.Call{Operation: storage.Peek}, func(ctx context.Context) error {
		_, err := c.sdk.PeekMessages(ctx, &azqueue.PeekMessagesOptions{NumberOfMessages: new(int32(MaxBatch))})
		return err
	})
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
