package ledger

import "fmt"

// Source is one file, topic or queue. The ledger's lock guards it.
type Source struct {
	ledger *Ledger
	finite bool

	open int
	// ended is true once reading has stopped for good, and finished once no row is open either.
	ended, finished bool
	// incomplete is true if a row was rejected, or the source could not be read to its end.
	incomplete bool
}

// UnknownSize is the size of a pipe or a queue.
const UnknownSize = -1

// NewEndless returns a source that gives again whatever is not acknowledged, so
// that it may be stopped at any time.
func (l *Ledger) NewEndless() *Source {
	return &Source{ledger: l}
}

// NewFinite returns a source that must be read to its end for the run to succeed.
func (l *Ledger) NewFinite(size int64) *Source {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals.Finite++
	l.totals.Unread++
	l.totals.Busy++
	l.totals.Size += max(0, size)
	l.totals.Unsized = l.totals.Unsized || size == UnknownSize
	return &Source{ledger: l, finite: true}
}

// Advance notes progress through the source's bytes.
func (s *Source) Advance(bytes int) {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	s.ledger.totals.BytesRead += int64(bytes)
}

// Count settles rows that never go to the engine and need no report, such as blank lines.
func (s *Source) Count(fate Fate, rows int64) {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	s.ledger.totals.Read += rows
	s.ledger.totals.Fates[fate] += rows
}

// Fail reports what is wrong with a source as a whole, and fails the run.
func (s *Source) Fail(format string, args ...any) {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	s.incomplete = true
	s.ledger.totals.Failures++
	s.ledger.report.Say(fmt.Sprintf(format, args...))
}

// End says that a finite source will give no more rows.
func (s *Source) End() {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	s.ended = true
	s.ledger.totals.Unread--
	s.finishIfSettled()
}

func (s *Source) finishIfSettled() {
	if s.ended && s.open == 0 && !s.finished {
		s.finished = true
		s.ledger.totals.Busy--
	}
}

// IsDelivered reports whether the source was read to its end, and all its rows were delivered.
func (s *Source) IsDelivered() bool {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	return s.finished && !s.incomplete
}
