package queue

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// The failures of a renewal or a delete that call for no alarm.
var (
	// ErrLeaseLost means that the receipt is dead. The message will come back, unless someone has deleted it.
	ErrLeaseLost = errors.New("the lease is lost")
	// ErrExpiring means that the message expires before the lease would.
	ErrExpiring = errors.New("the message expires before the lease would")
	// ErrCannotRenew means that the credential may not update messages.
	ErrCannotRenew = errors.New("the credential may not renew leases")
)

// Received is a message that was received or peeked at.
type Received struct {
	ID, Receipt  string
	Inserted     time.Time
	DequeueCount int
	Text         []byte
}

// Receive leases up to count messages. It calls onLost if the reply to some
// attempt was lost, since that attempt may have hidden messages for a whole lease.
func (c *Client) Receive(ctx context.Context, count int, lease time.Duration, onLost func()) ([]Received, error) {
	if !c.receiving.Wait(ctx) {
		return nil, ctx.Err()
	}
	options := azqueue.DequeueMessagesOptions{NumberOfMessages: new(int32(count)), VisibilityTimeout: seconds(lease)}
	return c.list(ctx, storage.Call{Operation: storage.Receive, Pacer: c.receiving, Repeated: onLost}, func(ctx context.Context) error {
		_, err := c.sdk.DequeueMessages(ctx, &options)
		return err
	})
}

func (c *Client) list(ctx context.Context, call storage.Call, request func(context.Context) error) (messages []Received, _ error) {
	call.Body = new([]byte)
	failed := c.storage.Do(ctx, call, func(ctx context.Context) (err error) {
		if err = request(ctx); err == nil {
			messages, err = parseList(*call.Body)
		}
		return err
	})
	if failed != nil && failed.Repeated && call.Repeated != nil {
		call.Repeated()
	}
	return messages, failed.Err()
}

// Renew hides a message for the given time from now, or shows it at once if that is 0.
// It keeps the text, and returns the receipt that replaces the old one.
func (c *Client) Renew(ctx context.Context, id, receipt string, lease time.Duration) (string, error) {
	if c.storage.CheckSAS(storage.Renew) != nil {
		return "", ErrCannotRenew
	}
	if !c.renewing.Wait(ctx) {
		return "", ctx.Err()
	}
	var reply azqueue.UpdateMessageResponse
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.Renew, Pacer: c.renewing}, func(ctx context.Context) (err error) {
		reply, err = c.sdk.UpdateMessage(ctx, id, receipt, "", &azqueue.UpdateMessageOptions{VisibilityTimeout: seconds(lease)})
		return err
	})
	switch {
	case failed == nil && reply.PopReceipt != nil:
		return *reply.PopReceipt, nil
	case failed == nil, failed.Cause == storage.MessageGone, failed.Cause == storage.ReceiptStale:
		return "", ErrLeaseLost
	case failed.Cause == storage.LeaseTooLong:
		return "", ErrExpiring
	case failed.Cause == storage.Forbidden:
		return "", ErrCannotRenew
	}
	return "", failed.Err()
}

// Delete removes a message for good.
func (c *Client) Delete(ctx context.Context, id, receipt string) error {
	if !c.deleting.Wait(ctx) {
		return ctx.Err()
	}
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.Delete, Pacer: c.deleting}, func(ctx context.Context) error {
		_, err := c.sdk.DeleteMessage(ctx, id, receipt, nil)
		return err
	})
	switch {
	case failed == nil, failed.Cause == storage.MessageGone && failed.Repeated:
		return nil
	case failed.Cause == storage.MessageGone, failed.Cause == storage.ReceiptStale:
		return ErrLeaseLost
	}
	return failed.Err()
}

func seconds(d time.Duration) *int32 { return new(int32(d / time.Second)) }
