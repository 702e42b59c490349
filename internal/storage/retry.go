package storage

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

const (
	// firstPause is the mean pause after one failed attempt. It doubles up to maxPause.
	firstPause = 25 * time.Millisecond
	maxPause   = 2 * time.Second

	// An interactive operation is given up on sooner than the others.
	interactiveTime     = 15 * time.Second
	interactiveAttempts = 4
)

// noRetries turns off an SDK's own retries, so that Do is the only layer.
var noRetries = policy.RetryOptions{MaxRetries: -1}

// Pacer spaces attempts at the rate that the service accepts.
type Pacer interface {
	// Wait returns true when an attempt may start, or false when ctx ends.
	Wait(ctx context.Context) bool
	// Record takes the outcome of an attempt that was either accepted or throttled.
	Record(began, now time.Time, throttled bool)
}

// Call is one operation, with all its attempts.
type Call struct {
	Operation *Operation
	// Deadline is zero for the client's timeout from now.
	Deadline time.Time
	// Pacer may be nil. The caller takes the first attempt's turn, and Do the others.
	Pacer Pacer
	// Body, if not nil, is given the body of a successful reply.
	Body *[]byte
	// Repeated, if not nil, is called on success if an earlier attempt may have taken effect too.
	Repeated func()
}

// Do is the one retry loop. It returns nil on success, and otherwise the permanent
// failure, or a timeout that names the last retryable one.
func (c *Client) Do(ctx context.Context, call Call, attempt func(context.Context) error) *Failure {
	if call.Body != nil {
		ctx = context.WithValue(ctx, bodyKey{}, call.Body)
	}
	deadline := c.deadline(ctx, call)
	limit, pause := c.patience.limit(), firstPause
	var last Failure
	repeated := false

	for attempts := 1; ; attempts++ {
		began := time.Now()
		allowed := min(limit, deadline.Sub(began))
		attemptCtx, cancel := context.WithTimeout(ctx, allowed)
		err := attempt(attemptCtx)
		cancel()
		now := time.Now()
		if err == nil {
			c.patience.answered(began, now)
			call.record(began, now, false)
			if repeated && call.Repeated != nil {
				call.Repeated()
			}
			return nil
		}

		failed := classify(call.Operation, err, c.config.Resource, now)
		failed.Repeated = repeated
		switch {
		case failed.code != "", ctx.Err() != nil && attempts == 1, call.Operation.interactive && attempts == interactiveAttempts:
			return c.conclude(ctx, call.Operation, failed)
		case failed.reason == Throttled:
			call.record(began, now, true)
		case failed.reason == Stalled:
			c.patience.stalled(began, now)
			if allowed < limit && attempts > 1 {
				// The deadline cut this attempt short, so the one before says more.
				failed = last
			}
			limit = max(2*allowed, c.patience.limit())
		}
		last = failed
		repeated = repeated || failed.mayHaveWorked
		c.lastFault.Store(&failed.detail)

		pause = min(pause, maxPause, c.config.Timeout/8)
		if !call.waitToRetry(ctx, deadline, pause) {
			return c.conclude(ctx, call.Operation, failed)
		}
		pause *= 2
		if c.config.Observer != nil && !call.Operation.interactive {
			c.config.Observer.Retrying(failed.reason, failed.detail)
		}
	}
}

func (c *Client) deadline(ctx context.Context, call Call) time.Time {
	deadline := call.Deadline
	switch {
	case call.Operation.interactive:
		deadline = time.Now().Add(min(interactiveTime, c.config.Timeout))
	case deadline.IsZero():
		deadline = time.Now().Add(c.config.Timeout)
	}
	if sooner, ok := ctx.Deadline(); ok && sooner.Before(deadline) {
		return sooner
	}
	return deadline
}

func (c Call) record(began, now time.Time, throttled bool) {
	if c.Pacer != nil {
		c.Pacer.Record(began, now, throttled)
	}
}

// waitToRetry pauses for half to one and a half times the mean, so that callers
// that failed together do not come back together.
func (c Call) waitToRetry(ctx context.Context, deadline time.Time, meanPause time.Duration) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return Sleep(ctx, meanPause/2+rand.N(meanPause+1)) && (c.Pacer == nil || c.Pacer.Wait(ctx))
}

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
