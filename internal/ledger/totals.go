package ledger

import "github.com/azqueueconnect/azqueue-connect/internal/fault"

// Fate is how a row ended. A row that became several has the highest of their fates.
type Fate int

// The fates.
const (
	// Pending is no fate yet.
	Pending Fate = iota
	// Elsewhere is a row that a processor filtered, or that another output took.
	Elsewhere
	Blank
	Stored
	// DeadLettered is a row that a dead-letter output or a poison queue keeps.
	DeadLettered
	// Released is a row that its source still holds, and will give again.
	Released
	// Rejected is a row that was not delivered.
	Rejected
)

// IsDelivered reports whether the row's source may forget it.
func (f Fate) IsDelivered() bool { return f >= Elsewhere && f <= DeadLettered }

// Totals is how far a run has got.
type Totals struct {
	// Read includes the Restored rows, which earlier runs of the job settled.
	Read, Restored int64
	// Fates counts the settled rows, and Codes the rejected ones by their code.
	Fates    [Rejected + 1]int64
	Codes    fault.Tally
	Messages int64
	// Oldest is the place of the first row that is still under way, or "".
	Oldest string

	// Inputs counts our inputs that have been built.
	Inputs int
	// Finite counts the sources that have an end: files, and queues that are
	// read until they are empty. The counts after it are of those alone.
	Finite int
	// Unread sources have not been read to their end, and Busy ones have rows under way or to come.
	Unread, Busy int
	// Failures counts the sources that cannot be read, or deleted, as they should.
	Failures    int
	Undelivered int64
	// Size is the bytes in all sources, if Unsized is false.
	BytesRead, Size int64
	Unsized         bool

	// Unstarted counts the destinations that have not yet passed their start-up probe.
	Unstarted int
	// Writing counts the batches that our outputs hold, and the inputs that are handing messages back.
	Writing int64
}

// Unsettled returns the number of rows whose fate is not known.
func (t Totals) Unsettled() int64 {
	unsettled := t.Read
	for _, count := range t.Fates {
		unsettled -= count
	}
	return unsettled
}

// OnlyDeadLetters reports whether every row became a dead letter, which points to a wrong config.
func (t Totals) OnlyDeadLetters() bool {
	return t.Finite > 0 && t.Fates[DeadLettered] > 0 && t.Fates[DeadLettered]+t.Fates[Blank] == t.Read
}

// Succeeded reports whether every row of every finite source was delivered.
// What an endless source has not had acknowledged, it gives again.
func (t Totals) Succeeded() bool {
	return t.Busy == 0 && t.Failures == 0 && t.Undelivered == 0 && !t.OnlyDeadLetters()
}
