// Package feed stands between one of our inputs and the engine. It enters rows
// in the ledger, hands them over, replays those that failed, and bounds the
// memory that unsettled rows take.
//
// It replaces the engine's AutoRetryNacks, which cannot tell a row's own fault
// from an outage, and stalls the whole input while one row backs off.
package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const (
	// Window is the memory for an input's unsettled rows, and the most that one batch
	// may cost. It has room for 5,000 rows of 1 KB, or 250 full messages.
	Window = 16 << 20
	// rowOverhead is about what a message and its acknowledgement cost beyond its bytes.
	rowOverhead = 2 << 10
	// spreadOverhead is added where each row may be a request under way, which keeps those below a thousand.
	spreadOverhead = 14 << 10
	// readAhead is the most batches that wait for the engine. The reader is woken
	// when half are gone, so that it works in bursts.
	readAhead = 128
)

// Cost returns the share of the window that a message takes.
func Cost(message *service.Message) int { return rowOverhead + len(contentOf(message)) }

func contentOf(message *service.Message) []byte {
	if !message.HasBytes() {
		// The message itself must stay a structure, since bytes would lose its types.
		message = message.Copy()
	}
	content, _ := message.AsBytes()
	return content
}

// Row is a message with what its input needs to remember of it. The tag's text is the
// row's place. A *fault.Error that is set on the message marks the row as bad for good.
type Row[T fmt.Stringer] struct {
	Message *service.Message
	Tag     T
}

// Input is an input's side of a feed. Its methods are called concurrently, and may block.
type Input[T fmt.Stringer] interface {
	// Wanted is asked before each hand-over. A row that is not wanted is settled as Released.
	Wanted(tag T) bool
	// Failed returns the fate of a row that was not delivered on the given try,
	// counted from 1. Pending has it replayed.
	Failed(tag T, err error, tries int) ledger.Fate
	// Settled is called once for each row, after the ledger has its fate.
	Settled(tag T, fate ledger.Fate)
}

// entered is a row that has its account in the ledger.
type entered[T fmt.Stringer] struct {
	Row[T]
	entry *ledger.Entry
	cost  int
}

// batch is rows that go to the engine together.
type batch[T fmt.Stringer] struct {
	rows  []entered[T]
	tries int
	// isProbe is true for the one batch that is handed over during an outage.
	isProbe bool
}

// Feed has one goroutine that calls Next, and one at a time that calls Offer.
//
// Every row that was offered and is not yet settled counts towards used, whether
// it is in fresh, with the engine, waiting out a pause, or in replays. The lock
// guards the fields below it, and is never held while the input or the ledger is called.
type Feed[T fmt.Stringer] struct {
	input  Input[T]
	ledger *ledger.Ledger

	wakeOffer, wakeNext chan struct{}

	mu                sync.Mutex
	fresh, replays    []batch[T]
	used              int
	ended, isDraining bool
	outage            outage
}

// New returns an empty feed.
func New[T fmt.Stringer](account *ledger.Ledger, input Input[T]) *Feed[T] {
	account.CountInput()
	return &Feed[T]{input: input, ledger: account, wakeOffer: make(chan struct{}, 1), wakeNext: make(chan struct{}, 1)}
}

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// Offer enters rows of a source as one batch, and then waits until there is room for another.
func (f *Feed[T]) Offer(ctx context.Context, source *ledger.Source, rows []Row[T]) error {
	entries := source.Enter(len(rows), func(i int) ledger.Reading { return readingOf(rows[i]) })
	offered, cost := batch[T]{rows: make([]entered[T], len(rows))}, 0
	overhead := 0
	if f.ledger.Route().Spreads {
		overhead = spreadOverhead
	}
	for i, row := range rows {
		offered.rows[i] = entered[T]{row, &entries[i], Cost(row.Message) + overhead}
		cost += offered.rows[i].cost
	}

	f.mu.Lock()
	f.used += cost
	f.fresh = append(f.fresh, offered)
	isFull := f.used >= Window || len(f.fresh) >= readAhead
	f.unlockAndPassOn()

	for ; isFull; isFull = !f.hasRoom() {
		select {
		case <-f.wakeOffer:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func readingOf[T fmt.Stringer](row Row[T]) ledger.Reading {
	reading := ledger.Reading{Place: row.Tag, Content: contentOf(row.Message)}
	if flaw, isFlawed := errors.AsType[*fault.Error](row.Message.GetError()); isFlawed {
		reading.Flaw = flaw
	}
	return reading
}

// Refuse settles a row that cannot go to the engine, because its content could
// not be kept or decoded. The fate is Rejected, unless the input has seen to the row.
func (f *Feed[T]) Refuse(source *ledger.Source, tag T, fate ledger.Fate, reason error) {
	entries := source.Enter(1, func(int) ledger.Reading { return ledger.Reading{Place: tag} })
	entries[0].Settle(fate, reason)
	f.input.Settled(tag, fate)
}

func (f *Feed[T]) hasRoom() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.used < Window && len(f.fresh) < readAhead
}

// wakeOfferIfRoom needs the lock.
func (f *Feed[T]) wakeOfferIfRoom() {
	if f.used < Window && len(f.fresh) <= readAhead/2 {
		wake(f.wakeOffer)
	}
}

// Drain releases the rows that wait for the engine, and from now on each that comes to wait.
func (f *Feed[T]) Drain() {
	f.mu.Lock()
	f.isDraining = true
	f.unlockAndPassOn()
}

func (f *Feed[T]) unlockAndPassOn() {
	var unwanted []batch[T]
	if f.isDraining {
		unwanted, f.fresh, f.replays = append(f.fresh, f.replays...), nil, nil
	}
	f.mu.Unlock()
	wake(f.wakeNext)
	for _, b := range unwanted {
		f.keep(b.rows, func(_ int, row entered[T]) ledger.Fate { return release(row) })
	}
}

// End says that no more will be offered.
func (f *Feed[T]) End() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	wake(f.wakeNext)
}

// Next is the input's ReadBatch. The input ends only once every row is settled,
// so that a rejection of the last row still counts.
func (f *Feed[T]) Next(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		next, finished := f.take()
		if finished {
			return nil, nil, service.ErrEndOfInput
		}
		if next.rows == nil {
			select {
			case <-f.wakeNext:
				continue
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		}

		next.rows = f.keep(next.rows, f.releaseUnwanted)
		if len(next.rows) > 0 {
			messages, acknowledge := f.handOver(next)
			return messages, acknowledge, nil
		}
		f.judgeOutage(next, result{})
	}
}

func (f *Feed[T]) take() (next batch[T], finished bool) {
	halted, gatherUpTo := f.ledger.Running().Err() != nil, f.ledger.Route().GatherUpTo
	f.mu.Lock()
	defer f.mu.Unlock()
	queue := &f.replays
	if len(f.replays) == 0 || f.outage.wantsFresh() && len(f.fresh) > 0 {
		queue = &f.fresh
	}
	if len(*queue) == 0 || halted || f.outage.isWaiting {
		return next, f.ended && f.used == 0
	}

	next = pop(queue)
	next.isProbe = f.outage.cause != nil
	f.outage.isWaiting = next.isProbe
	if queue == &f.fresh && !next.isProbe {
		for len(f.fresh) > 0 && len(next.rows) < gatherUpTo {
			next.rows = append(slices.Grow(next.rows, gatherUpTo-len(next.rows)), pop(queue).rows...)
		}
	}
	f.wakeOfferIfRoom()
	return next, false
}

func pop[T fmt.Stringer](queue *[]batch[T]) batch[T] {
	first := (*queue)[0]
	(*queue)[0] = batch[T]{}
	*queue = (*queue)[1:]
	return first
}

func (f *Feed[T]) releaseUnwanted(_ int, row entered[T]) ledger.Fate {
	if f.input.Wanted(row.Tag) {
		return ledger.Pending
	}
	return release(row)
}

func release[T fmt.Stringer](row entered[T]) ledger.Fate {
	row.entry.Settle(ledger.Released, nil)
	return ledger.Released
}

// keep returns the rows that judge leaves pending. It tells the input of the others, and frees their room.
func (f *Feed[T]) keep(rows []entered[T], judge func(int, entered[T]) ledger.Fate) []entered[T] {
	kept, freed := rows[:0], 0
	for i, row := range rows {
		fate := judge(i, row)
		if fate == ledger.Pending {
			kept = append(kept, row)
			continue
		}
		f.input.Settled(row.Tag, fate)
		freed += row.cost
	}
	clear(rows[len(kept):])

	if freed > 0 {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.used -= freed
		f.wakeOfferIfRoom()
		if f.ended {
			wake(f.wakeNext)
		}
	}
	return kept
}

func (f *Feed[T]) replayLater(failed batch[T]) {
	const firstPause, maxPause = 100 * time.Millisecond, 10 * time.Second
	time.AfterFunc(min(firstPause<<min(failed.tries-1, 10), maxPause), func() {
		f.mu.Lock()
		f.replays = append(f.replays, failed)
		f.unlockAndPassOn()
	})
}
