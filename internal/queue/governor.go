package queue

import (
	"math"
	"slices"
	"time"
)

const (
	// A window closes once it has both enough time and enough replies to judge by.
	minWindow, maxWindow = 100 * time.Millisecond, 500 * time.Millisecond
	windowReplies        = 100

	// cutTo puts the rate just under what the queue has really been taking.
	cutTo   = 0.98
	minRate = 10
	// creep is the rate's growth per second after a cut, at a rate equal to the weight. It
	// doubles each second that no cut follows. A lower rate grows by a larger share, so that a
	// client which came late to a busy queue catches up.
	creep = 0.03
	// A reader weighs more, so that it works off a backlog while a sender shares its queue.
	senderWeight, readerWeight = 1000, 1800

	// A share of refusals below the first never starts pacing, and one above
	// the second is always throttling.
	minStrayShare, maxStrayShare = 0.01, 0.4
	// burstGap is a gap between acceptances, in messages' worth of time, that
	// shows a service to be accepting in bursts.
	burstGap = 20
)

// governor finds the rate that a queue accepts, from the replies alone. It is
// pure: time comes in as arguments.
//
// It sets no rate until refusals stand out from the stray ones. It then cuts to
// just under the accepted rate and creeps up again, faster and faster, until
// it is refused or the rate no longer holds anything back.
type governor struct {
	weight float64
	// rate is in attempts per second, and 0 for no limit.
	rate                  float64
	lastCut, lastAccepted time.Time

	current window
	// recent covers the last second. A service that meters by the second accepts
	// in bursts, so one window alone would misjudge it.
	recent []window

	// strays is the share of refusals that cuts have failed to cure. Slowing
	// down does not help against those, so they must not cause more cuts.
	strays float64
	// trial is set while the window after a cut shows whether the cut helped.
	trial *trial
}

// trial is how things stood before a cut.
type trial struct{ rate, refusedShare float64 }

type window struct {
	start, end time.Time
	accepted   float64
	// longestGap is the longest time in which all replies were refusals.
	longestGap time.Duration
	// replies and refused count only attempts begun since the last cut, since
	// the earlier ones say nothing of the new rate.
	replies, refused float64
}

func (g *governor) record(began, now time.Time, refused bool) {
	w := &g.current
	switch {
	case now.Sub(w.start) > 3*maxWindow:
		// After a lull, old counts would understate the rate.
		*w, g.recent, g.lastAccepted = window{start: now}, nil, now
	case refused && w.refused == 0 && g.rate == 0:
		// What came before the first refusal shows the demand, not the cap.
		g.closeWindow(now)
	}

	if refused {
		w.longestGap = max(w.longestGap, now.Sub(g.lastAccepted))
	} else {
		w.accepted++
		g.lastAccepted = now
	}
	if !began.Before(g.lastCut) {
		w.replies++
		if refused {
			w.refused++
		}
	}
	if age := now.Sub(w.start); age >= maxWindow || age >= minWindow && w.replies >= windowReplies {
		g.judge(g.closeWindow(now))
	}
}

func (g *governor) closeWindow(now time.Time) window {
	closed := g.current
	closed.end, g.current = now, window{start: now}
	g.recent = append(slices.DeleteFunc(g.recent, func(w window) bool { return now.Sub(w.end) > time.Second+minWindow }), closed)
	return closed
}

func (g *governor) judge(w window) {
	// When nothing gets through there is no rate to find, and back-off does the work.
	if w.accepted == 0 || w.replies == 0 {
		return
	}
	seconds := w.end.Sub(w.start).Seconds()
	accepted, share := w.accepted/seconds, w.refused/w.replies
	if g.undoUselessCut(share) {
		return
	}

	switch {
	case g.isThrottling(w):
		if perSecond, inBursts := g.recentRate(w.end); inBursts {
			accepted = perSecond
		} else if share < maxStrayShare {
			g.trial = &trial{g.rate, share}
			// A reader often has no work for a moment. That must not cost it its share of the queue.
			accepted = max(accepted, g.rate*(1-share))
		}
		g.rate, g.lastCut = max(minRate, cutTo*accepted), w.end
	case g.rate > 4*accepted:
		g.rate = 0
	default:
		calm := min(w.end.Sub(g.lastCut).Seconds(), 5)
		g.rate += creep * math.Exp2(calm) * seconds * math.Sqrt(g.rate*g.weight)
	}
}

// undoUselessCut learns from the window after a cut. Under a real cap the
// refusals stop; stray ones go on as before.
func (g *governor) undoUselessCut(share float64) bool {
	before := g.trial
	if before == nil {
		return false
	}
	g.trial = nil
	g.strays += (min(share, before.refusedShare) - g.strays) / 3
	useless := min(share, g.strays) > before.refusedShare/2 && share < 2*before.refusedShare
	if useless {
		g.rate = before.rate
	}
	return useless
}

// isThrottling allows three standard deviations over the stray refusals expected.
func (g *governor) isThrottling(w window) bool {
	expected := w.replies * g.strays
	if g.rate == 0 {
		expected = max(expected, w.replies*minStrayShare)
	}
	return w.refused > expected+3*math.Sqrt(expected)+1
}

func (g *governor) recentRate(now time.Time) (perSecond float64, inBursts bool) {
	var accepted float64
	var gap time.Duration
	for _, w := range g.recent {
		accepted, gap = accepted+w.accepted, max(gap, w.longestGap)
	}
	perSecond = accepted / now.Sub(g.recent[0].start).Seconds()
	return perSecond, gap > minWindow/4 && gap.Seconds()*perSecond > burstGap
}
