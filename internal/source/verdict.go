package source

import (
	"errors"
	"net"
	"regexp"
	"syscall"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// Wanted implements feed.Input.
func (in *input) Wanted(at place) bool {
	in.leases.markStarted(at.message)
	return in.reading.Err() == nil
}

// Failed implements feed.Input. In an outage a row is replayed from memory, which counts as no delivery.
func (in *input) Failed(at place, err error, tries int) ledger.Fate {
	switch {
	case fault.KindOf(err) == fault.Row:
		return in.condemn(at, err)
	case !feed.IsOtherOutputs(err):
		return ledger.Pending
	case !isOutage(err) && at.DequeueCount >= in.config.maxDequeues:
		return in.condemn(at, err)
	case !isOutage(err):
		at.worsen(retry)
		return ledger.Released
	case in.config.stopWhenEmpty && (tries >= feed.OtherOutputsTries || errors.Is(err, syscall.EPIPE)):
		in.abort("The output cannot take rows, so the other messages stay in the queue: %v", err)
		return ledger.Released
	}
	return ledger.Pending
}

// busyWorker finds the statuses by which an HTTP server says that no request would do better. The engine gives them only as text.
var busyWorker = regexp.MustCompile(`unexpected response code \((429|502|503|504)\)`)

// isOutage reports whether another output's error shows that it did not so much as look at the row.
func isOutage(err error) bool {
	if socket, isSocket := errors.AsType[*net.OpError](err); isSocket {
		return socket.Op == "dial" || socket.Op == "proxyconnect"
	}
	_, isSystem := errors.AsType[syscall.Errno](err)
	return isSystem || fault.CodeOf(err) == fault.DeadLetterFailed || busyWorker.MatchString(err.Error())
}

// condemn moves a bad message to the poison queue, or leaves it in its own. It returns the fate of the row that is at fault.
func (in *input) condemn(at place, reason error) ledger.Fate {
	at.condemned.Do(func() {
		err := in.poison(at.message)
		switch {
		case in.services.Poison == nil:
			at.worsen(keep)
			if !in.config.stopWhenEmpty {
				in.report.named.Do(func() { in.report.log.Errorf("%s stays in the queue, since there is no poison_queue: %v", at, reason) })
			}
		case err != nil:
			at.worsen(keep)
			in.report.named.Do(func() {
				in.report.log.Warnf("%s stays in the queue, since the poison queue did not take it: %v", at, err)
			})
		default:
			at.worsen(poisoned)
			in.report.poisoned.Incr(1)
			in.report.named.Do(func() { in.report.log.Warnf("%s was moved to the poison queue: %v", at, reason) })
		}
	})
	if at.verdict() == poisoned {
		return ledger.DeadLettered
	}
	return ledger.Rejected
}

func (in *input) poison(m *message) error {
	if in.services.Poison == nil {
		return nil
	}
	done := make(chan error, 1)
	in.services.Poison.Submit(in.leases.requests, queue.Message{Text: m.Text, Since: time.Now()}, func(err error) { done <- err })
	return <-done
}

// Settled implements feed.Input.
func (in *input) Settled(at place, fate ledger.Fate) {
	if !fate.IsDelivered() {
		at.worsen(release)
	}
	if at.unsettled.Add(-1) == 0 {
		at.worsen(delivered)
		in.leases.end(at.message)
	}
}
