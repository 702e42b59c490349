package ledger

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// wait is the time for which something has been failing.
type wait struct {
	// since is zero while nothing fails.
	since time.Time
	limit time.Duration
}

// fail gives up on a run over finite sources: at once for a wrong destination,
// and otherwise when the wait's limit has passed. The caller holds the lock.
func (l *Ledger) fail(w *wait, err error) {
	if w.since.IsZero() {
		w.since = time.Now()
	}
	failedAnyway := l.totals.Busy == 0 && !l.totals.Succeeded()
	if l.totals.Finite > 0 && (fault.KindOf(err) == fault.Destination || time.Since(w.since) >= w.limit || failedAnyway) {
		select {
		case l.gaveUp <- err:
		default:
		}
	}
}

// GaveUp yields the reason why the run cannot succeed. Left alone, the engine would wait for ever.
func (l *Ledger) GaveUp() <-chan error { return l.gaveUp }

// Halt stops the inputs from handing over more rows.
func (l *Ledger) Halt() { l.halt() }

// Running returns a context that ends when Halt is called.
func (l *Ledger) Running() context.Context { return l.running }

// SetBack notes that one of our outputs failed the row through no fault of the row.
func (e *Entry) SetBack(err error) {
	l := e.source.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	e.isSetBack = true
	l.fail(&l.outage, err)
}

// Destination is a component's standing with its service, for the failures that
// no row brings back: those at start-up, of a receive, or that the engine retries by itself.
type Destination struct {
	ledger  *Ledger
	started bool
	wait    wait
	// isWell spares a healthy service the lock.
	isWell atomic.Bool
}

// NewDestination takes the component's operation timeout, which is how long a run waits for it.
func (l *Ledger) NewDestination(timeout time.Duration) *Destination {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals.Unstarted++
	l.outage.limit = max(l.outage.limit, timeout)
	return &Destination{ledger: l, wait: wait{since: time.Now(), limit: timeout}}
}

// Failed notes a failure that is no row's fault.
func (d *Destination) Failed(err error) {
	d.ledger.mu.Lock()
	defer d.ledger.mu.Unlock()
	d.isWell.Store(false)
	d.ledger.fail(&d.wait, err)
}

// Answered notes that the service works, or that the component has closed.
func (d *Destination) Answered() {
	if d.isWell.Load() {
		return
	}
	d.ledger.mu.Lock()
	defer d.ledger.mu.Unlock()
	d.isWell.Store(true)
	d.wait.since = time.Time{}
	if !d.started {
		d.started = true
		d.ledger.totals.Unstarted--
	}
}
