package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// ending is how a run ended: the ledger's totals, and what only the supervisor knows.
type ending struct {
	ledger.Totals
	elapsed time.Duration
	// cause is the fault for which the run was given up, or nil.
	cause         error
	isInterrupted bool
	// unopened counts the inputs of a sequence whose turn never came.
	unopened int
	// mayBeBuffered is true if rows that a buffer acknowledged never reached an output.
	mayBeBuffered bool
	hasQueue      bool
}

func (e ending) isEarly() bool {
	return e.cause != nil || e.Busy > 0 || e.unopened > 0 || e.mayBeBuffered
}

func (e ending) succeeded() bool { return !e.isEarly() && e.Succeeded() }

func (e ending) verdict() string {
	switch {
	case e.isEarly() && e.isInterrupted:
		return "Interrupted"
	case e.isEarly():
		return "Stopped"
	case !e.Succeeded():
		return "Failed"
	case e.Finite == 0:
		return "Closed"
	}
	return "Done"
}

func plural[N int | int64](count N, noun string) string {
	return fmt.Sprintf("%d %s", count, english.PluralWord(int(count), noun, ""))
}

// line is the closing line, whose counts of rows add up to those read.
func (e ending) line(elsewhere string) string {
	parts := []string{plural(e.Read, "row") + " read"}
	if e.Restored > 0 {
		parts[0] += fmt.Sprintf(" (%d by earlier runs)", e.Restored)
	}
	if stored := e.Fates[ledger.Stored]; e.hasQueue || stored > 0 {
		parts = append(parts, fmt.Sprintf("%d stored in %s", stored, plural(e.Messages, "message")))
	}
	add := func(count int64, text string) {
		if count > 0 {
			parts = append(parts, text)
		}
	}
	addRows := func(count int64, what string) { add(count, fmt.Sprintf("%d %s", count, what)) }
	if e.mayBeBuffered {
		elsewhere = "filtered or lost with the buffer"
	}
	addRows(e.Fates[ledger.DeadLettered], "dead-lettered")
	addRows(e.Fates[ledger.Elsewhere], elsewhere)
	addRows(e.Fates[ledger.Blank], "blank")
	addRows(e.Fates[ledger.Released], "handed back")
	addRows(e.Fates[ledger.Rejected], fmt.Sprintf("rejected (%s)", e.Codes))
	addRows(e.Unsettled(), "unacknowledged, the first at "+e.Oldest)
	add(int64(e.Failures), plural(e.Failures, "source")+" failed")
	add(int64(e.Unread+e.unopened), plural(e.Unread+e.unopened, "source")+" not read to the end")
	return fmt.Sprintf("%s after %s: %s", e.verdict(), e.elapsed.Round(time.Millisecond), strings.Join(parts, ", "))
}
