package source

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// renewalsAtOnce leaves most connections to the deletes.
const renewalsAtOnce = connections / 2

// leases holds each message from its receipt to its last request, and renews its lease meanwhile.
//
// A message in held is renewed until it is ending, and leaves held once the request that ends it
// is over. The lock guards the fields below it, and is never held during a request.
type leases struct {
	config     config
	client     *queue.Client
	report     *report
	failDelete func(*message, error)

	// requests outlives a stop, so that leases can still be ended.
	requests context.Context
	cancel   context.CancelFunc
	ending   chan *message
	renewing chan struct{}
	workers  sync.WaitGroup
	changed  chan struct{}

	mu   sync.Mutex
	held map[string]*message
	// kept holds the bad messages that a run to the queue's end has reported already.
	kept map[string]bool
	// dueBack is when the last message that this run hid, and must see again, will show.
	dueBack time.Time
	demand  demand
	// unended counts the messages that are ending, and allEnded is signalled when there is none.
	unended  int
	allEnded sync.Cond
}

func newLeases(config config, client *queue.Client, report *report, failDelete func(*message, error)) *leases {
	l := &leases{
		config: config, client: client, report: report, failDelete: failDelete,
		ending: make(chan *message, config.maxLeased), renewing: make(chan struct{}, renewalsAtOnce), changed: make(chan struct{}, 1),
		held: map[string]*message{}, kept: map[string]bool{},
	}
	l.allEnded.L = &l.mu
	l.requests, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *leases) start() {
	for range min(connections, l.config.maxLeased) {
		l.workers.Go(func() {
			for m := range l.ending {
				l.finish(m)
			}
		})
	}
}

// reserve waits until another receive is called for. It also reports whether nothing else was under way.
func (l *leases) reserve(ctx context.Context) (wasIdle, ok bool) {
	for ctx.Err() == nil {
		l.mu.Lock()
		wasIdle, ok = len(l.held)+l.demand.reserved == 0, l.hasRoom()
		if ok {
			l.demand.reserved += l.config.batchSize
		}
		l.mu.Unlock()
		if ok {
			return wasIdle, true
		}
		select {
		case <-l.changed:
		case <-ctx.Done():
		}
	}
	return false, false
}

func (l *leases) hasRoom() bool {
	return len(l.held)+l.demand.reserved+l.config.batchSize <= l.config.maxLeased && l.demand.wantsMore()
}

// unlockAndWake wakes reserve if it would now succeed.
func (l *leases) unlockAndWake() {
	if l.hasRoom() {
		select {
		case l.changed <- struct{}{}:
		default:
		}
	}
	l.mu.Unlock()
}

// take ends a reservation, and returns the messages that are to be opened.
func (l *leases) take(received []queue.Received) (fresh []*message) {
	l.mu.Lock()
	defer l.unlockAndWake()
	l.demand.reserved -= l.config.batchSize
	for _, r := range received[:min(len(received), l.config.batchSize)] {
		if known := l.held[r.ID]; known != nil {
			known.newer.Store(&r.Receipt)
			known.renewal.Reset(l.config.lease / 3)
			continue
		}
		// A copy, so that one slow message does not keep a whole reply in memory.
		r.Text = bytes.Clone(r.Text)
		m := &message{Received: r, queueName: l.config.QueueName}
		m.turn.Lock()
		m.renewal = time.AfterFunc(l.config.lease/3, func() { l.renew(m) })
		m.turn.Unlock()
		l.held[r.ID] = m
		if l.kept[r.ID] {
			m.isStarted.Store(true)
			m.worsen(keep)
			l.queueEnd(m)
			continue
		}
		l.demand.add(len(r.Text))
		fresh = append(fresh, m)
	}
	return fresh
}

func (l *leases) markStarted(m *message) {
	if !m.isStarted.Swap(true) {
		l.mu.Lock()
		defer l.unlockAndWake()
		l.demand.start(len(m.Text))
	}
}

func (l *leases) expectBackIn(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The service counts in whole seconds.
	if due := time.Now().Add(delay + time.Second); due.After(l.dueBack) {
		l.dueBack = due
	}
}

// outlook returns the number of bad messages that stay in the queue, and how long until all others that this run hid are back.
func (l *leases) outlook() (kept int, dueBack time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.kept), time.Until(l.dueBack)
}

// withReceipt makes a request with the message's newest receipt. The caller holds the message's turn.
func withReceipt(m *message, request func() error) error {
	for {
		if newer := m.newer.Swap(nil); newer != nil {
			m.Receipt = *newer
		}
		if err := request(); !errors.Is(err, queue.ErrLeaseLost) || m.newer.Load() == nil {
			return err
		}
	}
}

// hide needs the message's turn.
func (l *leases) hide(m *message, duration time.Duration) error {
	if l.report.cannotRenew.Load() {
		return queue.ErrCannotRenew
	}
	err := withReceipt(m, func() error {
		receipt, err := l.client.Renew(l.requests, m.ID, m.Receipt, duration)
		if err == nil {
			m.Receipt = receipt
		}
		return err
	})
	l.report.renewed(err)
	return err
}

func (l *leases) renew(m *message) {
	l.renewing <- struct{}{}
	defer func() { <-l.renewing }()
	m.turn.Lock()
	defer m.turn.Unlock()
	if m.isEnding.Load() {
		return
	}
	// A lease that is lost is tried no more, and counted when its message ends.
	if err := l.hide(m, l.config.lease); err == nil || !isFinal(err) {
		m.renewal.Reset(l.config.lease / 3)
	}
}

func isFinal(err error) bool {
	return errors.Is(err, queue.ErrLeaseLost) || errors.Is(err, queue.ErrExpiring) || errors.Is(err, queue.ErrCannotRenew)
}

// end has the message deleted or handed back, as its verdict says. Only the first call counts.
func (l *leases) end(m *message) {
	l.markStarted(m)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueEnd(m)
}

// queueEnd needs the lock. It never blocks, since ending has room for all that is held.
func (l *leases) queueEnd(m *message) {
	if !m.isEnding.Swap(true) {
		l.unended++
		l.ending <- m
	}
}

func (l *leases) finish(m *message) {
	m.turn.Lock()
	m.renewal.Stop()
	verdict, err := m.verdict(), error(nil)
	switch verdict {
	case delivered, poisoned:
		err = withReceipt(m, func() error { return l.client.Delete(l.requests, m.ID, m.Receipt) })
		if err == nil {
			l.report.deleted.Incr(1)
		} else if !errors.Is(err, queue.ErrLeaseLost) {
			l.failDelete(m, err)
		}
	case unfinished, release:
		err = l.hide(m, 0)
	case retry, keep:
		away := m.delay()
		if err = l.hide(m, away); err != nil {
			away = max(away, l.config.lease)
		}
		if verdict == retry {
			l.expectBackIn(away)
		}
	}
	m.turn.Unlock()
	if errors.Is(err, queue.ErrLeaseLost) {
		l.report.lost.Incr(1)
		l.expectBackIn(l.config.lease)
	}

	l.mu.Lock()
	defer l.unlockAndWake()
	delete(l.held, m.ID)
	if verdict == keep && l.config.stopWhenEmpty {
		l.kept[m.ID] = true
	}
	if l.unended--; l.unended == 0 {
		l.allEnded.Broadcast()
	}
}

// awaitEnding returns once the requests that end leases are over.
func (l *leases) awaitEnding() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.unended > 0 {
		l.allEnded.Wait()
	}
}

// close releases what the engine took and dropped, and waits one timeout at most for the last requests.
func (l *leases) close() {
	defer l.cancel()
	defer time.AfterFunc(l.config.Timeout, l.cancel).Stop()
	l.endAll()
	close(l.ending)
	l.workers.Wait()
}

// endAll is for when no more messages will be taken. It releases those that are unfinished.
func (l *leases) endAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range l.held {
		l.queueEnd(m)
	}
}
