package source

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// verdict is how a message's lease is to end. When its rows disagree, the later one here wins.
type verdict int32

const (
	// unfinished is a message that has rows with no fate. It is released.
	unfinished verdict = iota
	// delivered deletes the message.
	delivered
	// release shows it again at once.
	release
	// retry shows it again after a while, for another delivery.
	retry
	// keep is for a bad message that has nowhere to go. It too comes back after a while.
	keep
	// poisoned deletes a message that the poison queue holds.
	poisoned
)

// message is a leased message.
type message struct {
	queue.Received
	queueName string

	unsettled atomic.Int64
	worst     atomic.Int32
	condemned sync.Once
	// isStarted is true once the engine has had a row, and isEnding once the last request is queued.
	isStarted, isEnding atomic.Bool
	renewal             *time.Timer

	// turn is held while a request uses Receipt, since each renewal replaces it.
	turn sync.Mutex
	// newer is a receipt from a later receive, which found the lease run out.
	newer atomic.Pointer[string]
}

func (m *message) String() string {
	return fmt.Sprintf("queue %s message %.64s", m.queueName, m.ID)
}

func (m *message) verdict() verdict { return verdict(m.worst.Load()) }

func (m *message) worsen(v verdict) {
	for old := m.worst.Load(); old < int32(v) && !m.worst.CompareAndSwap(old, int32(v)); {
		old = m.worst.Load()
	}
}

// delay is how long a message stays away after a failed delivery. It doubles with each one.
func (m *message) delay() time.Duration {
	const longest = 10 * time.Minute
	return min(time.Second<<min(max(m.DequeueCount-1, 0), 10), longest)
}
