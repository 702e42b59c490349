package feed

import (
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const (
	// OtherOutputsTries is about three seconds' worth. Another output's error does not
	// say whether waiting would help, so it counts as an outage only after that many.
	OtherOutputsTries = 6
	probePause        = time.Second
)

// IsOtherOutputs reports whether an error comes from an output that is not ours, a dead-letter output included.
func IsOtherOutputs(err error) bool {
	return fault.KindOf(err) == fault.Other || fault.CodeOf(err) == fault.DeadLetterFailed
}

// outage has the feed hand over one batch at a time, a probe, until one is
// delivered. More would only fail too, and fill the log. The feed's lock guards it.
type outage struct {
	// cause is nil while rows flow.
	cause error
	// isWaiting is true while a probe is under way, and for a pause after one fails.
	isWaiting    bool
	failedProbes int
}

// wantsFresh makes every second probe a new row, so that one row that can never be sent does not stop the others.
func (o *outage) wantsFresh() bool { return o.failedProbes%2 == 1 }

// result is what a try showed of the outputs.
type result struct {
	// best is the highest fate of a row that was delivered.
	best   ledger.Fate
	outage error
}

func (f *Feed[T]) judgeOutage(tried batch[T], shown result) {
	if !tried.isProbe && shown.outage == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	o := &f.outage
	switch {
	case !tried.isProbe:
		o.cause = shown.outage
	case shown.best == ledger.Stored || shown.outage == nil && shown.best.IsDelivered() && (tried.tries > 1 || IsOtherOutputs(o.cause)):
		*o = outage{}
	case shown.outage != nil:
		o.failedProbes++
		time.AfterFunc(probePause, f.allowProbe)
	default:
		// The probe was filtered or bad, and so says nothing about our outputs.
		o.isWaiting = false
	}
	wake(f.wakeNext)
}

func (f *Feed[T]) allowProbe() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outage.isWaiting = false
	wake(f.wakeNext)
}
