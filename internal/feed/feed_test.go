package feed

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

var errOutage, errBadRow = fault.New(fault.Timeout, "down"), fault.New(fault.NotJSON, "bad")

type tag string

func (t tag) String() string { return string(t) }

// rig is an input that replays all but a row's own faults, with its feed.
type rig struct {
	*Feed[tag]
	t      *testing.T
	source *ledger.Source
	mu     sync.Mutex
	fates  map[tag]ledger.Fate
}

func newRig(t *testing.T) *rig {
	account := ledger.Of(service.MockResources())
	r := &rig{t: t, source: account.NewEndless(), fates: map[tag]ledger.Fate{}}
	r.Feed = New(account, r)
	return r
}

func (*rig) Wanted(t tag) bool { return t != "unwanted" }

func (*rig) Failed(_ tag, err error, _ int) ledger.Fate {
	if fault.KindOf(err) == fault.Row {
		return ledger.Rejected
	}
	return ledger.Pending
}

func (r *rig) Settled(t tag, fate ledger.Fate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fates[t] = fate
}

func (r *rig) offer(ctx context.Context, names ...string) error {
	var rows []Row[tag]
	for _, name := range names {
		rows = append(rows, Row[tag]{service.NewMessage([]byte(name)), tag(name)})
	}
	return r.Offer(ctx, r.source, rows)
}

func (r *rig) next(want string) (service.MessageBatch, func(error)) {
	r.t.Helper()
	batch, ack, err := r.Next(r.t.Context())
	require.NoError(r.t, err)
	var contents []string
	for _, message := range batch {
		content, _ := message.AsBytes()
		contents = append(contents, string(content))
	}
	require.Equal(r.t, want, strings.Join(contents, " "))
	return batch, func(err error) { require.NoError(r.t, ack(r.t.Context(), err)) }
}

func TestOnlyTheRowsThatMayYetBeStoredAreReplayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		require.NoError(t, r.offer(t.Context(), "stored", "bad", "late", "unwanted"))
		r.End()
		batch, ack := r.next("stored bad late")
		ledger.TicketOf(batch[0]).Delivered(ledger.Stored)
		ledger.TicketOf(batch[1]).Failed(errBadRow)
		ledger.TicketOf(batch[2]).Failed(errOutage)
		ack(service.NewBatchError(batch, errOutage).Failed(1, errBadRow).Failed(2, errOutage))
		_, ack = r.next("late")
		ack(nil)

		_, _, err := r.Next(t.Context())
		require.ErrorIs(t, err, service.ErrEndOfInput)
		assert.Equal(t, map[tag]ledger.Fate{"stored": ledger.Stored, "bad": ledger.Rejected, "late": ledger.Elsewhere, "unwanted": ledger.Released}, r.fates)
	})
}

func TestAnOutageIsTriedAboutOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range 100 {
			require.NoError(t, r.offer(t.Context(), "row"))
		}
		tries := 0
		for began := time.Now(); time.Since(began) < time.Minute; tries++ {
			_, ack := r.next("row")
			ack(errOutage)
		}
		assert.InDelta(t, 60, tries, 3)
		r.Drain()
		time.Sleep(time.Minute)
		r.End()
		_, _, err := r.Next(t.Context())
		assert.ErrorIs(t, err, service.ErrEndOfInput)
	})
}

func TestTheWindowHoldsTheReaderBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, large := newRig(t), strings.Repeat("x", Window)
		done := make(chan error, 1)
		go func() { done <- r.offer(t.Context(), large) }()
		_, ack := r.next(large)
		synctest.Wait()
		require.Empty(t, done)
		ack(nil)
		assert.NoError(t, <-done)
	})
}
