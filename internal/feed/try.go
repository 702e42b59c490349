package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// try is one hand-over of a batch. It has a ticket for each row.
type try[T fmt.Stringer] struct {
	feed    *Feed[T]
	batch   batch[T]
	tickets []ledger.Ticket
	// index is nil for a batch of one row.
	index      *service.Indexer
	unanswered atomic.Int64
}

// handOver gives the engine copies, so that a replay starts from the row as it was read.
func (f *Feed[T]) handOver(next batch[T]) (service.MessageBatch, service.AckFunc) {
	next.tries++
	t := &try[T]{feed: f, batch: next, tickets: make([]ledger.Ticket, len(next.rows))}
	t.unanswered.Store(int64(len(next.rows)))
	messages, answered := make(service.MessageBatch, len(next.rows)), t.answered
	for i, row := range next.rows {
		messages[i] = t.tickets[i].Issue(row.entry, row.Message, answered)
	}
	if len(messages) > 1 {
		t.index = messages.Index()
	}
	return messages, t.acknowledge
}

func (t *try[T]) acknowledge(_ context.Context, err error) error {
	answers := t.spread(err)
	for i := range t.tickets {
		answer := ledger.Answer{Err: err}
		if answers != nil {
			answer = answers[i]
		}
		t.tickets[i].Answer(answer)
	}
	return nil
}

// spread returns each row's part in a batch's error, or nil if that is the same for all.
func (t *try[T]) spread(err error) []ledger.Answer {
	marked, isMarked := errors.AsType[*service.BatchError](err)
	if !isMarked || t.index == nil {
		return nil
	}
	answers := slices.Repeat([]ledger.Answer{{Err: marked.Unwrap(), Standing: ledger.Absent}}, len(t.tickets))
	anyFailed := false
	marked.WalkMessagesIndexedBy(t.index, func(i int, _ *service.Message, err error) bool {
		// A row that was split comes once for each part.
		if err != nil {
			answers[i], anyFailed = ledger.Answer{Err: err}, true
		} else if answers[i].Standing == ledger.Absent {
			answers[i].Standing = ledger.Spared
		}
		return true
	})
	if !anyFailed {
		return nil
	}
	return answers
}

// answered judges the batch once the ledger has a verdict on each of its rows.
func (t *try[T]) answered() {
	if t.unanswered.Add(-1) > 0 {
		return
	}
	var shown result
	t.batch.rows = t.feed.keep(t.batch.rows, func(i int, row entered[T]) ledger.Fate {
		fate, err := t.tickets[i].Verdict()
		switch {
		case err == nil:
			shown.best = max(shown.best, fate)
		case !errors.Is(err, ledger.ErrBystander):
			fate = t.failed(row, err, &shown)
		}
		return fate
	})
	t.feed.judgeOutage(t.batch, shown)
	if len(t.batch.rows) > 0 {
		t.feed.replayLater(t.batch)
	}
}

func (t *try[T]) failed(row entered[T], err error, shown *result) ledger.Fate {
	isOurOutage := fault.KindOf(err) != fault.Row && !IsOtherOutputs(err)
	if isOurOutage {
		row.entry.SetBack(err)
	}
	fate := t.feed.input.Failed(row.Tag, err, t.batch.tries)
	if fate != ledger.Pending {
		row.entry.Settle(fate, err)
	} else if isOurOutage || t.batch.tries > OtherOutputsTries {
		shown.outage = err
	}
	return fate
}
