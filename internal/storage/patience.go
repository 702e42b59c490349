package storage

import (
	"sync"
	"time"
)

const (
	// The limit starts at a sixth of the timeout, within these bounds.
	minFirstLimit = time.Second
	maxFirstLimit = 30 * time.Second
)

// patience learns how long to wait for one attempt's reply. The limit starts low,
// so that a stall leaves time to try again. It rises for a service that is only
// slow, since an attempt that is given up on may have been stored.
//
// mu guards the fields below it, and least <= current.
type patience struct {
	least, timeout time.Duration

	mu         sync.Mutex
	current    time.Duration
	lastAnswer time.Time
	// heldUntil keeps quick replies from lowering a limit that a slow one has just needed.
	heldUntil time.Time
}

func newPatience(timeout time.Duration) *patience {
	least := min(max(timeout/6, minFirstLimit), maxFirstLimit)
	return &patience{least: least, timeout: timeout, current: least}
}

func (p *patience) limit() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// answered makes the limit twice the time of the slowest recent reply.
func (p *patience) answered(began, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastAnswer = now
	needed := max(p.least, 2*now.Sub(began))
	if needed >= p.current || now.After(p.heldUntil) {
		p.current, p.heldUntil = needed, now.Add(p.timeout)
	}
}

// stalled raises the limit until the next reply, unless other attempts were answered
// meanwhile. That shows the fault to be one connection's.
func (p *patience) stalled(began, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastAnswer.Before(began) {
		p.current, p.heldUntil = max(p.current, 2*now.Sub(began)), time.Time{}
	}
}
