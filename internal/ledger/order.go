package ledger

import (
	"context"
	"time"
)

const (
	// maxOrderWait ends a wait for earlier rows that cannot be settled before this
	// one is, such as filtered rows that a batching policy put in its batch.
	maxOrderWait = 3 * time.Second
	// bufferedOrderWait lets earlier rows come out of a buffer, where nothing shows that they are under way.
	bufferedOrderWait = 250 * time.Millisecond
)

// AwaitEarlier returns once the rows of all earlier batches are settled, or the context ends.
func (t *Ticket) AwaitEarlier(ctx context.Context) {
	if t == nil || t.entry.batch == 1 {
		return
	}
	l := t.ledger()
	if l.Route().Buffered {
		ctx, cancel := context.WithTimeout(ctx, bufferedOrderWait)
		defer cancel()
		<-ctx.Done()
		return
	}

	ctx, cancel := context.WithTimeout(ctx, maxOrderWait)
	defer cancel()
	for shrunk := l.ifOpenBefore(t.entry.batch); shrunk != nil; shrunk = l.ifOpenBefore(t.entry.batch) {
		select {
		case <-shrunk:
		case <-ctx.Done():
			return
		}
	}
}

// ifOpenBefore returns nil if no earlier batch has a row open, and otherwise a
// channel that closes when that may have changed.
func (l *Ledger) ifOpenBefore(batch uint64) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest := l.open.Front()
	if oldest == nil || oldest.Value.(*Entry).batch >= batch {
		return nil
	}
	if l.shrunk == nil {
		l.shrunk = make(chan struct{})
	}
	return l.shrunk
}
