package ledger

import (
	"errors"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// maxBystanding is how often a row is replayed for what seems a neighbour's
// fault. After that the fault is taken for its own, since a processor may have
// merged the row unseen, or made a message of it that lacks the ticket.
const maxBystanding = 8

// ErrBystander is the verdict on a row whose batch failed for the sake of other
// rows. It is replayed, since the engine cannot say that it was delivered.
var ErrBystander = errors.New("another row of its batch failed")

var errDeduplicated = fault.New(fault.ProcessorFailed,
	"the row's first send failed, and dedupe dropped it when it was replayed; put the output inside retry, or dedupe at the consumer")

// Answer is the engine's word on one row.
type Answer struct {
	// Err is nil if the row was acknowledged.
	Err error
	// Standing says what Err proves about this row.
	Standing Standing
}

// Standing is a row's part in the error of its batch.
type Standing int

// The standings.
const (
	// Failed is a row that the error marks, or any row of a batch that failed as a whole.
	Failed Standing = iota
	// Absent is a row that the error does not know: it was filtered, merged or routed elsewhere.
	Absent
	// Spared is a row that the error knows and does not mark.
	Spared
)

// outcome is what became of one try at a row, or at rows that were merged.
type outcome struct {
	// merged is nil for a row on its own.
	merged     []*Ticket
	unanswered int
	answer     Answer

	// seen is true once an output of ours has had the row, and the rest is what it noted.
	seen               bool
	fate               Fate
	withheld, returned error
}

// graver prefers an error that calls for a replay to a row's own fault, since
// the parts of a row that was split may have both.
func graver(known, err error) error {
	if known == nil || err != nil && fault.KindOf(known) == fault.Row && fault.KindOf(err) != fault.Row {
		return err
	}
	return known
}

// hear keeps the worst of the answers for merged rows.
func (o *outcome) hear(answer Answer) {
	if answer.Err != nil && (o.answer.Err == nil || answer.Standing < o.answer.Standing) {
		o.answer = answer
	}
}

// Answer takes the engine's word. Once rows that were merged with this one have theirs, Verdict may be called.
func (t *Ticket) Answer(answer Answer) {
	l := t.ledger()
	l.mu.Lock()
	o := t.outcome
	o.hear(answer)
	o.unanswered--
	complete, merged := o.unanswered == 0, o.merged
	l.mu.Unlock()

	switch {
	case !complete:
	case merged == nil:
		t.answered()
	default:
		for _, member := range merged {
			member.answered()
		}
	}
}

// Verdict settles a row that was delivered, and returns its fate. For any other
// it returns Pending and the reason, and the input decides what is to happen.
func (t *Ticket) Verdict() (Fate, error) {
	l, e := t.ledger(), t.entry
	l.mu.Lock()
	defer l.mu.Unlock()

	isOwn, err := t.outcome.failure(l.Route())
	switch {
	case err != nil && !isOwn && e.bystanding < maxBystanding:
		e.bystanding++
		return Pending, ErrBystander
	case err != nil:
		e.refused = true
		return Pending, err
	case e.flaw != nil && (!t.outcome.seen || t.outcome.fate == Stored):
		// A filter cannot have read the row, and a merge has passed it off as part of a good one.
		return Pending, e.flaw
	case e.refused && !t.outcome.seen && l.Route().Dedupes:
		return Pending, errDeduplicated
	}
	fate, _ := t.outcome.settlement()
	l.settle(e, fate, nil)
	return fate, nil
}

// failure returns no error if the row was delivered. Otherwise isOwn tells whether
// the error is known to be about this row.
func (o *outcome) failure(route *Route) (isOwn bool, _ error) {
	answer := o.answer
	if answer.Err == nil || answer.Standing == Spared && !route.Copies {
		return true, o.withheld
	}
	isOurs := fault.CodeOf(answer.Err) != ""
	noted := graver(o.returned, o.withheld)
	switch {
	case noted != nil && fault.KindOf(noted) == fault.Row && answer.Standing == Failed && !isOurs:
		// A fallback had the bad row, and failed in its turn.
		return true, answer.Err
	case noted != nil:
		return true, noted
	case o.seen && (route.Exclusive || answer.Standing == Absent && !route.Copies):
		return true, nil
	}
	// A fault that our output found in a row would be on that row's ticket.
	return answer.Standing == Failed && fault.KindOf(answer.Err) != fault.Row, answer.Err
}

// settlement returns the fate that our outputs' notes give a row which the engine has acknowledged.
func (o *outcome) settlement() (Fate, error) {
	if o.withheld != nil {
		return Rejected, o.withheld
	}
	return max(o.fate, Elsewhere), nil
}
