package files

import (
	"cmp"
	"container/list"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
)

// reportedInFull is the number of rejected rows that get a line each. The rest are counted by code.
const reportedInFull = 10

// Options says where a run reads and reports.
type Options struct {
	// Stdin is nil if there is nothing to read.
	Stdin  io.Reader
	Stderr io.Writer
	// OnlyStdin makes the first input read standard input in place of its files, and the others nothing.
	OnlyStdin bool
}

// Run accounts for every row that the file inputs of one process read.
type Run struct {
	options   Options
	bytesRead atomic.Int64
	halted    atomic.Bool

	mu           sync.Mutex
	totals       Totals
	stdinClaimed bool
	// unsettled holds the rows under way, in the order in which they were read.
	unsettled list.List
	setbacks  map[*row]Setback
}

// Totals is how far a run has got.
type Totals struct {
	// Inputs is 0 if the config has no file input, and so no verdict.
	Inputs int
	// Read counts rows but not Blank lines.
	Read, Blank, Acknowledged int64
	Rejected                  fault.Tally
	// Unfinished counts the files not yet read to their end, and Failures those that cannot be.
	Unfinished, Failures int
	// Size is 0 if some source's size is not known.
	BytesRead, Size int64
	UsesStdin       bool
	// Oldest is the place of the first row that is still under way, or "".
	Oldest string
}

// Unsettled returns the number of rows whose fate is not known.
func (t Totals) Unsettled() int64 { return t.Read - t.Acknowledged - t.Rejected.Total() }

// IsComplete reports whether every row of every file has met its fate.
func (t Totals) IsComplete() bool { return t.Unfinished == 0 && t.Unsettled() == 0 }

// Succeeded reports whether every row of every file was acknowledged.
func (t Totals) Succeeded() bool { return t.IsComplete() && t.Failures == 0 && len(t.Rejected) == 0 }

// Setback is a fault of the destination from which a row has not yet recovered.
type Setback struct {
	Err   error
	Since time.Time
}

// row is what is remembered of a row while it is under way.
type row struct {
	source *source
	// number is the row's line or, from a scanner that has no lines, its count.
	number  int
	isLine  bool
	flaw    *sink.Flaw
	element *list.Element
}

func (r *row) String() string {
	if r.isLine {
		return fmt.Sprintf("%s line %d", r.source.name, r.number)
	}
	return fmt.Sprintf("%s row %d", r.source.name, r.number)
}

// NewRun returns a run with no inputs yet.
func NewRun(options Options) *Run {
	return &Run{options: options, totals: Totals{Rejected: fault.Tally{}}, setbacks: map[*row]Setback{}}
}

// Halt stops the inputs from handing over more rows.
func (r *Run) Halt() { r.halted.Store(true) }

// Totals returns a snapshot.
func (r *Run) Totals() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	totals := r.totals
	totals.Rejected, totals.BytesRead = maps.Clone(r.totals.Rejected), r.bytesRead.Load()
	if totals.UsesStdin {
		totals.Size = 0
	}
	if oldest := r.unsettled.Front(); oldest != nil {
		totals.Oldest = oldest.Value.(*row).String()
	}
	return totals
}

// WorstSetback returns a wrong destination if any row has met one, or else the
// oldest setback. Its Err is nil if there is none.
func (r *Run) WorstSetback() (worst Setback) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, setback := range r.setbacks {
		if fault.KindOf(setback.Err) == fault.Destination {
			return setback
		}
		if worst.Err == nil || setback.Since.Before(worst.Since) {
			worst = setback
		}
	}
	return worst
}

// claimStdin returns the sources of an input that reads standard input.
func (r *Run) claimStdin() []*source {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.Stdin == nil || r.stdinClaimed && r.options.OnlyStdin {
		return nil
	}
	r.stdinClaimed = true
	return []*source{{name: "stdin", isStdin: true}}
}

func (r *Run) expect(sources []*source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Inputs++
	for _, source := range sources {
		r.totals.Unfinished++
		r.totals.Size += source.size
		r.totals.UsesStdin = r.totals.UsesStdin || source.isStdin
	}
}

func (r *Run) skip() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Blank++
}

func (r *Run) track(tag *row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Read++
	tag.source.unsettled++
	tag.element = r.unsettled.PushBack(tag)
}

func (r *Run) setBack(tag *row, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setbacks[tag] = Setback{err, cmp.Or(r.setbacks[tag].Since, time.Now())}
}

// settle records a row's fate, and reports whether that leaves all its file's rows acknowledged.
func (r *Run) settle(tag *row, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsettled.Remove(tag.element)
	tag.source.unsettled--
	if err == nil {
		delete(r.setbacks, tag)
		r.totals.Acknowledged++
		return tag.source.isAcknowledged()
	}

	// A row that is not replayed keeps its setback, which no recovery will clear.
	if fault.KindOf(err) == fault.Row || fault.KindOf(err) == fault.Other {
		delete(r.setbacks, tag)
	}
	tag.source.kept = true
	r.totals.Rejected[cmp.Or(string(fault.CodeOf(err)), "other")]++
	if count := r.totals.Rejected.Total(); count <= reportedInFull {
		r.say(fmt.Sprintf("%s: %v", tag, err))
	} else if count == reportedInFull+1 {
		r.say("Further rejected rows are only counted. A fallback output can keep them all.")
	}
	return false
}

// endOfSource is settle for the end of a file, or for the error that ended it early.
func (r *Run) endOfSource(source *source, err error) bool {
	if err != nil {
		r.fail(fmt.Sprintf("%s: cannot be read to its end: %v", source.name, err))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Unfinished--
	source.whole = err == nil
	return source.isAcknowledged()
}

func (s *source) isAcknowledged() bool { return s.whole && !s.kept && s.unsettled == 0 }

func (r *Run) fail(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Failures++
	r.say(text)
}

func (r *Run) say(text string) { fmt.Fprintln(r.options.Stderr, terminal.Escape(text)) }
