package source

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

const (
	// firstPause follows a receive that was not full. It doubles while the queue stays empty.
	firstPause = 20 * time.Millisecond
	// lastReceiveTime lets a receive that a stop finds under way come back, so that its messages can be released.
	lastReceiveTime = 2 * time.Second
)

// receiveAll makes receives side by side while they come back full, and one at a time otherwise.
func (in *input) receiveAll() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(in.reading, func() { time.AfterFunc(lastReceiveTime, cancel) })
	defer close(in.unopened)
	var receives sync.WaitGroup
	defer receives.Wait()

	var isFlowing atomic.Bool
	// A receiver stays for the next receive, since a new goroutine must first grow its stack.
	next := make(chan struct{})
	defer close(next)
	keepReceiving := func() {
		for isDue := true; isDue; _, isDue = <-next {
			if count, _ := in.receive(ctx); count < in.config.batchSize {
				isFlowing.Store(false)
			}
		}
	}

	for pause := firstPause; ; {
		wasIdle, ok := in.leases.reserve(in.reading)
		if !ok {
			return
		}
		if isFlowing.Load() {
			select {
			case next <- struct{}{}:
			default:
				receives.Go(keepReceiving)
			}
			continue
		}

		count, err := in.receive(ctx)
		switch {
		case count == in.config.batchSize:
			isFlowing.Store(true)
			pause = firstPause
			continue
		case count > 0:
			pause = firstPause
		case err != nil:
			pause = time.Second
		case wasIdle && in.config.stopWhenEmpty && in.isEmptied():
			in.source.End()
			in.stop()
			return
		}
		storage.Sleep(in.reading, min(pause, in.config.pollInterval))
		pause = min(2*pause, in.config.pollInterval)
	}
}

// receive uses a reservation, and returns the number of messages that are new to this run.
func (in *input) receive(ctx context.Context) (int, error) {
	received, err := in.services.Queue.Receive(ctx, in.config.batchSize, in.config.lease, func() { in.leases.expectBackIn(in.config.lease) })
	fresh := in.leases.take(received)
	switch {
	case err == nil:
		in.start.Answered()
		in.report.received.Incr(int64(len(received)))
	case in.reading.Err() == nil:
		in.start.Failed(err)
		in.report.Failed(err, 1)
	}
	for _, m := range fresh {
		in.unopened <- m
	}
	return len(fresh), err
}

// isEmptied is asked when the queue shows nothing and all is settled. It reports false while
// messages are due back that this run has hidden: for a retry, or through a reply that was lost.
func (in *input) isEmptied() bool {
	kept, dueBack := in.leases.outlook()
	properties, err := in.services.Queue.Properties(in.reading)
	isKnown := err == nil && properties.Readable
	switch hidden := properties.Depth - kept; {
	case isKnown && hidden <= 0:
	case dueBack > 0:
		in.report.waiting.Do(func() {
			in.report.log.Warnf("The queue shows nothing, but messages that this run received may come back within %s, so it waits for them", dueBack.Round(time.Second))
		})
		return false
	case isKnown:
		in.report.log.Warnf("The queue shows nothing, but still counts about %s: delayed, or leased by another or an earlier run", english.Plural(hidden, "hidden message", ""))
	}
	return true
}
