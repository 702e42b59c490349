package queue

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	// Someone is waiting for these answers, so they are given up on sooner than a send.
	inspectTime     = 15 * time.Second
	inspectAttempts = 4

	// maxPeek is the most messages that the service shows at once.
	maxPeek = 32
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
// It accepts a credential that may only add messages.
func (c *Client) Probe(ctx context.Context) (Properties, error) {
	properties, err := c.Properties(ctx)
	if lacks := c.config.Target.sas.lacksForAdding(); err == nil && lacks != "" {
		err = c.fail(ctx, failure{code: fault.AuthFailed, detail: "the SAS token cannot add messages, since it lacks " + lacks + "; issue one that has it"})
	}
	return properties, err
}

// Properties is Probe for a caller that does not mean to send.
func (c *Client) Properties(ctx context.Context) (Properties, error) {
	var reply azqueue.GetQueuePropertiesResponse
	failed := c.inspect(ctx, func(ctx context.Context) (err error) {
		reply, err = c.sdk.GetProperties(ctx, nil)
		return err
	})
	switch {
	case failed != nil && failed.forbidden:
		return Properties{}, nil
	case failed != nil:
		return Properties{}, c.fail(ctx, *failed)
	case reply.ApproximateMessagesCount == nil:
		return Properties{Readable: true}, nil
	}
	return Properties{Readable: true, Depth: int(*reply.ApproximateMessagesCount)}, nil
}

// Peek returns the texts of up to 32 visible messages, and hides none of them.
func (c *Client) Peek(ctx context.Context) ([]string, error) {
	var reply azqueue.PeekMessagesResponse
	failed := c.inspect(ctx, func(ctx context.Context) (err error) {
		reply, err = c.sdk.PeekMessages(ctx, &azqueue.PeekMessagesOptions{NumberOfMessages: new(int32(maxPeek))})
		return err
	})
	if failed != nil {
		if failed.forbidden {
			failed.detail = "the credential lacks permission to read messages; give a SAS token sp=r, or an identity the Storage Queue Data Reader role"
		}
		return nil, c.fail(ctx, *failed)
	}
	texts := make([]string, len(reply.Messages))
	for i, message := range reply.Messages {
		if message.MessageText != nil {
			texts[i] = *message.MessageText
		}
	}
	return texts, nil
}

func (c *Client) inspect(ctx context.Context, attempt func(context.Context) error) *failure {
	plan := retryPlan{deadline: time.Now().Add(min(inspectTime, c.config.Timeout)), maxAttempts: inspectAttempts}
	failed := c.retry(ctx, plan, attempt)
	// Before anything has worked, these mean a wrong address. In a send they mean
	// a resolver's bad moment, or a bad message.
	switch {
	case failed == nil:
	case failed.unknownHost:
		failed.code, failed.detail = fault.QueueUnavailable, failed.detail+"; check the account's name in the endpoint"
	case failed.code == "":
		failed.code, failed.detail = fault.Timeout, "gave up on "+c.config.Target.String()+": "+failed.detail+"; check the endpoint and the network"
	case failed.code == fault.Refused:
		failed.code, failed.detail = fault.QueueUnavailable, c.config.Target.String()+" takes the request for a bad one; check the endpoint, and that its scheme is right"
	}
	return failed
}
