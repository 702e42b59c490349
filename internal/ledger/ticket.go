package ledger

import (
	"bytes"
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Ticket is one try at delivering a row. It travels as the context of the row's
// message, which processors keep for all that they make of it.
//
// The methods that outputs call accept a nil ticket, which is that of a row from another input.
type Ticket struct {
	context.Context
	entry *Entry
	// outcome is own until the row is merged with others, and then theirs too.
	outcome *outcome
	own     outcome
	// answered is called once the engine has answered for every ticket of the outcome.
	answered func()
}

type ticketKey struct{}

// Value implements context.Context.
func (t *Ticket) Value(key any) any {
	if key == (ticketKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// Issue starts a try, and returns a copy of the message that carries the ticket.
func (t *Ticket) Issue(entry *Entry, message *service.Message, answered func()) *service.Message {
	*t = Ticket{Context: message.Context(), entry: entry, answered: answered}
	t.outcome, t.own.unanswered = &t.own, 1
	return message.Copy().WithContext(t)
}

// TicketOf returns nil for a message that none of our inputs read.
func TicketOf(message *service.Message) *Ticket {
	ticket, _ := message.Context().Value(ticketKey{}).(*Ticket)
	return ticket
}

func (t *Ticket) ledger() *Ledger { return t.entry.source.ledger }

// members returns the tickets that share this one's outcome. The caller holds the lock.
func (t *Ticket) members() []*Ticket {
	if t.outcome.merged != nil {
		return t.outcome.merged
	}
	return []*Ticket{t}
}

// Flaw returns the fault that the input found in the row.
func (t *Ticket) Flaw() error {
	if t == nil {
		return nil
	}
	return t.entry.flaw
}

// IsUnchanged reports whether the text is the row as it was read. It is true of a row that has no ticket.
func (t *Ticket) IsUnchanged(text []byte) bool { return t == nil || bytes.Equal(text, t.entry.content) }

// IsMerged reports whether the message was made of several rows.
func (t *Ticket) IsMerged() bool { return len(t.Contents()) > 1 }

// Contents returns the rows, as they were read, that the message was made of.
func (t *Ticket) Contents() (rows [][]byte) {
	if t == nil {
		return nil
	}
	t.ledger().mu.Lock()
	defer t.ledger().mu.Unlock()
	for _, member := range t.members() {
		rows = append(rows, member.entry.content)
	}
	return rows
}

// Delivered notes that an output stored the row, skipped it or made it a dead letter.
func (t *Ticket) Delivered(fate Fate) {
	if t == nil {
		return
	}
	t.ledger().mu.Lock()
	defer t.ledger().mu.Unlock()
	t.outcome.seen = true
	if fate > t.outcome.fate {
		t.outcome.fate = fate
		t.amend()
	}
}

// Failed notes that an output could not deliver the row. It reports whether the
// ledger will see to that alone, in which case the engine is not to be told.
func (t *Ticket) Failed(err error) (withhold bool) {
	if t == nil {
		return false
	}
	l := t.ledger()
	route := l.Route()
	withhold = route.Direct && (!route.Retries || fault.KindOf(err) == fault.Row)

	l.mu.Lock()
	defer l.mu.Unlock()
	o := t.outcome
	o.seen = true
	if withhold {
		o.withheld = graver(o.withheld, err)
		t.amend()
	} else {
		o.returned = graver(o.returned, err)
	}
	return withhold
}

// amend corrects the fate of rows that a buffer has acknowledged already.
func (t *Ticket) amend() {
	l := t.ledger()
	if !l.Route().Buffered {
		return
	}
	fate, reason := t.outcome.settlement()
	for _, member := range t.members() {
		if member.entry.fate != Pending {
			l.settle(member.entry, fate, reason)
		}
	}
}

// Merge ties the rows of a batch to the one message that was made of them, so
// that all share its fate. The engine reports that fate for the first row alone.
// It returns the message to pass on.
func Merge(batch service.MessageBatch, merged *service.Message) *service.Message {
	leader := TicketOf(merged)
	for _, message := range batch {
		ticket := TicketOf(message)
		switch {
		case ticket == nil:
		case leader == nil:
			leader = ticket
			merged = merged.WithContext(context.WithValue(merged.Context(), ticketKey{}, leader))
		default:
			leader.absorb(ticket)
		}
	}
	return merged
}

func (t *Ticket) absorb(other *Ticket) {
	t.ledger().mu.Lock()
	defer t.ledger().mu.Unlock()
	into, from := t.outcome, other.outcome
	if into == from {
		return
	}
	into.merged = t.members()
	for _, member := range other.members() {
		into.merged = append(into.merged, member)
		member.outcome = into
	}
	into.unanswered += from.unanswered
	into.seen, into.fate = into.seen || from.seen, max(into.fate, from.fate)
	into.withheld, into.returned = graver(into.withheld, from.withheld), graver(into.returned, from.returned)
	into.hear(from.answer)
}
