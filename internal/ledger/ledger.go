// Package ledger is the one way back for a row's fate. An input enters each row
// that it reads, our outputs note on the row's ticket what they did with it, and
// the ledger weighs that against the engine's acknowledgement. The exit status,
// committed offsets, deleted files and deleted messages all follow from here.
package ledger

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Reporter names the rows and sources that fail.
type Reporter struct {
	Say func(line string)
	// MostRows is the number of rejected rows that get a line each. The rest are only counted.
	MostRows int64
}

// UsualMostRows is enough to show what is wrong, and too few to bury the closing line.
const UsualMostRows = 10

// Ledger is the account of one engine, which all its components share.
//
// Every row that was read is either in open or counted under exactly one fate.
// The lock guards the fields below it, and those of every Source, Entry and Ticket.
type Ledger struct {
	route    atomic.Pointer[Route]
	messages atomic.Int64
	writing  atomic.Int64
	running  context.Context
	halt     context.CancelFunc
	gaveUp   chan error

	mu     sync.Mutex
	report Reporter
	totals Totals
	// open holds the *Entry of each row under way, in the order in which they were read.
	open    list.List
	batches uint64
	// named counts the rejections of this run.
	named int64
	// shrunk is closed when a row leaves open. It is nil while nobody waits for that.
	shrunk chan struct{}
	// outage is the wait for the rows that are set back. It starts anew when one of them is settled.
	outage wait
}

type ledgerKey struct{}

// Of returns the ledger of the engine that the resources belong to.
func Of(resources *service.Resources) *Ledger {
	log := resources.Logger()
	fresh := &Ledger{
		gaveUp: make(chan error, 1),
		report: Reporter{Say: func(line string) { log.Errorf("%s", line) }, MostRows: UsualMostRows},
		totals: Totals{Codes: fault.Tally{}},
	}
	fresh.route.Store(new(Route))
	fresh.running, fresh.halt = context.WithCancel(context.Background())
	shared, _ := resources.GetOrSetGeneric(ledgerKey{}, fresh)
	return shared.(*Ledger)
}

// Supervise tells the ledger what the config does with rows, and where to name
// the rows and sources that fail. It comes before the stream starts.
func (l *Ledger) Supervise(route Route, report Reporter) {
	l.route.Store(&route)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report = report
}

// Route returns what is known of the config.
func (l *Ledger) Route() *Route { return l.route.Load() }

// CountMessage notes that a queue message was stored. Its rows are noted on their tickets.
func (l *Ledger) CountMessage() { l.messages.Add(1) }

// Writing is called with 1 when a component starts requests that are worth a moment's wait at a cut-off, and -1 when they are over.
func (l *Ledger) Writing(delta int64) { l.writing.Add(delta) }

// CountInput notes that one of our inputs was built.
func (l *Ledger) CountInput() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals.Inputs++
}

// Restore adds what earlier runs of the same job did, so that the totals and the status cover all of it.
func (l *Ledger) Restore(delivered map[Fate]int64, rejected fault.Tally, messages int64) {
	l.messages.Add(messages)
	l.mu.Lock()
	defer l.mu.Unlock()
	rows := rejected.Total()
	if rows > 0 {
		l.report.Say(fmt.Sprintf("Some rows were rejected in earlier runs (%s). They are not sent again.", rejected))
	}
	l.totals.Fates[Rejected] += rows
	l.totals.Undelivered += rows
	for code, count := range rejected {
		l.totals.Codes[code] += count
	}
	for fate, count := range delivered {
		l.totals.Fates[fate] += count
		rows += count
	}
	l.totals.Read += rows
	l.totals.Restored += rows
}

// Totals returns a snapshot.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := l.totals
	totals.Codes, totals.Messages, totals.Writing = maps.Clone(l.totals.Codes), l.messages.Load(), l.writing.Load()
	if oldest := l.open.Front(); oldest != nil {
		totals.Oldest = oldest.Value.(*Entry).place.String()
	}
	return totals
}

// Entry is the account of one row, from its reading to its fate.
type Entry struct {
	source *Source
	place  fmt.Stringer
	// content is the row as it was read, and flaw a fault that the input found in it.
	content []byte
	flaw    error
	// batch gives the order of reading.
	batch uint64

	element *list.Element
	fate    Fate
	// refused is true once an output has failed the row, and isSetBack while an outage is the reason.
	refused, isSetBack bool
	// bystanding counts the tries that failed through no known fault of this row.
	bystanding int
}

// Reading is what an input knows of a row that it has just read.
type Reading struct {
	// Place names the row in a report, as in "rows.jsonl line 7".
	Place   fmt.Stringer
	Content []byte
	// Flaw is nil unless the row is known to be bad. No processor can clear it.
	Flaw error
}

// Enter opens the accounts of rows that were read together.
func (s *Source) Enter(count int, row func(i int) Reading) []Entry {
	entries := make([]Entry, count)
	for i := range entries {
		reading := row(i)
		entries[i] = Entry{source: s, place: reading.Place, content: reading.Content, flaw: reading.Flaw}
	}

	l := s.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batches++
	for i := range entries {
		l.totals.Read++
		s.open++
		entries[i].batch = l.batches
		entries[i].element = l.open.PushBack(&entries[i])
	}
	return entries
}

// Settle gives a row its fate. The error is the reason for Rejected.
func (e *Entry) Settle(fate Fate, reason error) {
	l := e.source.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settle(e, fate, reason)
}

// settle also raises the fate of a row that a buffer acknowledged before an output saw it.
func (l *Ledger) settle(e *Entry, fate Fate, reason error) {
	switch {
	case e.fate == Pending:
		l.close(e)
	case fate > e.fate:
		l.totals.Fates[e.fate]--
	default:
		return
	}
	e.fate = fate
	l.totals.Fates[fate]++
	if fate == Rejected {
		l.reject(e, reason)
	}
}

func (l *Ledger) close(e *Entry) {
	l.open.Remove(e.element)
	e.source.open--
	e.source.finishIfSettled()
	if e.isSetBack {
		l.outage.since = time.Time{}
	}
	if l.shrunk != nil {
		close(l.shrunk)
		l.shrunk = nil
	}
}

func (l *Ledger) reject(e *Entry, reason error) {
	e.source.incomplete = true
	l.totals.Codes[cmp.Or(string(fault.CodeOf(reason)), "other")]++
	// An endless input keeps such a row, and says so in its own words.
	if !e.source.finite {
		return
	}
	l.totals.Undelivered++
	l.named++
	switch {
	case l.named <= l.report.MostRows:
		l.report.Say(fmt.Sprintf("%s: %v", e.place, reason))
	case l.named-1 == l.report.MostRows:
		l.report.Say("Further rejected rows are only counted. The output's dead_letter field can keep them all.")
	}
}
