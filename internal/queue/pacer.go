package queue

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// burstTime is the slack that lets senders catch up after a timer fires late.
const burstTime = 20 * time.Millisecond

// pacer spaces the attempts of a whole client at the rate that its governor picks.
// mu guards the governor, and on is true while the governor has a rate.
type pacer struct {
	on      atomic.Bool
	limiter *rate.Limiter

	mu       sync.Mutex
	governor governor
}

func newPacer(isReader bool) *pacer {
	p := &pacer{limiter: rate.NewLimiter(minRate, 1), governor: governor{weight: senderWeight}}
	if isReader {
		p.governor.weight = readerWeight
	}
	return p
}

// lane is where the attempts of one operation wait for the pacer. Only the first
// in each lane holds a reservation. So lanes take turns, however long one of them
// is, and a new rate takes effect at once.
type lane struct {
	*pacer
	turn chan struct{}
}

func (p *pacer) newLane() *lane { return &lane{pacer: p, turn: make(chan struct{}, 1)} }

func (p *pacer) isOn() bool { return p.on.Load() }

// Wait returns true when an attempt may start, or false when ctx ends.
func (l *lane) Wait(ctx context.Context) bool {
	if !l.isOn() {
		return true
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return false
	}
	if !l.isOn() {
		return true
	}
	delay := l.limiter.Reserve().Delay()
	return delay == 0 || storage.Sleep(ctx, delay)
}

// Record takes the outcome of an attempt that was either accepted or throttled.
func (p *pacer) Record(began, now time.Time, throttled bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.governor.rate
	p.governor.record(began, now, throttled)
	if after := p.governor.rate; after != before {
		if after > 0 {
			p.limiter.SetLimit(rate.Limit(after))
			p.limiter.SetBurst(1 + int(after*burstTime.Seconds()))
		}
		p.on.Store(after > 0)
	}
}
