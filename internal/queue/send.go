package queue

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// Message is one queue message.
type Message struct {
	// Text must hold only characters that XML 1.0 allows.
	Text         []byte
	DelaySeconds int32
	// Since is when the message's rows began to wait.
	Since time.Time
}

type send struct {
	ctx     context.Context
	message Message
	done    func(error)
}

// Submit waits for a free slot and returns while the message is sent. It calls
// done exactly once, with nil only if the service answered 201. The wait ends
// early if ctx does, or once no send has succeeded for the timeout.
func (c *Client) Submit(ctx context.Context, message Message, done func(error)) {
	job := send{ctx, message, done}
	select {
	case c.sends <- job:
		return
	default:
	}
	// Every sender is busy, so start another if the limit allows.
	select {
	case c.slots <- struct{}{}:
		c.senders.Go(func() { c.serveSlot(job) })
		return
	default:
	}

	gotSlot := c.whileMoving(ctx, message.Since, func(ctx context.Context) bool {
		select {
		case c.sends <- job:
			return true
		case <-ctx.Done():
			return false
		}
	})
	if !gotSlot {
		done(c.failStuck(ctx))
	}
}

func (c *Client) serveSlot(first send) {
	c.serve(first)
	for job := range c.sends {
		c.serve(job)
	}
}

func (c *Client) serve(job send) {
	c.observer.Sending(1)
	err := c.send(job.ctx, job.message)
	c.observer.Sending(-1)
	job.done(err)
}

func (c *Client) send(ctx context.Context, message Message) error {
	// A first turn at the pacer is part of the wait for a slot, not of the send.
	if c.sending.isOn() && !c.whileMoving(ctx, message.Since, c.sending.Wait) {
		return c.failStuck(ctx)
	}
	began, deadline := time.Now(), c.deadline(message.Since)
	if !began.Before(deadline) {
		return c.failStuck(ctx)
	}

	var options azqueue.EnqueueMessageOptions
	if c.config.TTLSeconds != 0 {
		options.TimeToLive = &c.config.TTLSeconds
	}
	if message.DelaySeconds != 0 {
		options.VisibilityTimeout = &message.DelaySeconds
	}
	call := storage.Call{Operation: storage.Send, Deadline: deadline, Pacer: c.sending}
	failed := c.storage.Do(withText(ctx, &message), call, func(ctx context.Context) error {
		_, err := c.sdk.EnqueueMessage(ctx, "", &options)
		return err
	})
	if failed != nil {
		return failed.Err()
	}
	now := time.Now()
	c.lastStored.Store(int64(now.Sub(c.born)))
	c.observer.Stored(now.Sub(began))
	return nil
}

// deadline moves on with each message stored, so a backlog that is moving never
// times out, and in an outage a whole batch fails within one timeout.
func (c *Client) deadline(since time.Time) time.Time {
	if stored := c.born.Add(time.Duration(c.lastStored.Load())); stored.After(since) {
		since = stored
	}
	return since.Add(c.config.Timeout)
}

// whileMoving repeats a wait until it succeeds or the deadline stops moving.
func (c *Client) whileMoving(ctx context.Context, since time.Time, wait func(context.Context) bool) bool {
	for deadline := c.deadline(since); ctx.Err() == nil && time.Now().Before(deadline); deadline = c.deadline(since) {
		if waitUntil(ctx, deadline, wait) {
			return true
		}
	}
	return false
}

func waitUntil(ctx context.Context, deadline time.Time, wait func(context.Context) bool) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return wait(ctx)
}

func (c *Client) failStuck(ctx context.Context) error {
	return c.storage.GiveUp(ctx, storage.Send, "no send succeeded while this one waited for a slot")
}
