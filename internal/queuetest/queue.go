package queuetest

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"
	"time"
	"uuid"
)

const week = 7 * 24 * time.Hour

// message is a stored message. Each lease gives it a new receipt, and so ends the one before.
type message struct {
	id, text                   string
	inserted, expires, visible time.Time
	dequeues, leases           int
	// arrival is its number in the queue, and index its place in the heap.
	arrival, index int
}

// receipt has the characters of base64 that a URL must escape.
func (m *message) receipt() string { return fmt.Sprintf("AgAA+%08x/%08xAAAA==", m.arrival, m.leases) }

// queue holds each message in both byID and waiting, so that no request scans
// it. An expired message is dropped when a request comes upon it.
type queue struct {
	byID     map[string]*message
	waiting  byVisibility
	arrivals int
	// unkept counts the messages that Behaviour.CountOnly let go.
	unkept int
	// created is set by a request to create it.
	created bool
}

func (q *queue) depth() int { return len(q.byID) + q.unkept }

func (q *queue) add(text string, now time.Time, delay, ttl time.Duration) *message {
	q.arrivals++
	m := &message{id: uuid.New().String(), text: text, inserted: now, expires: now.Add(ttl), visible: now.Add(delay), arrival: q.arrivals}
	q.byID[m.id] = m
	heap.Push(&q.waiting, m)
	return m
}

// front returns up to limit of the messages that have been visible longest.
func (q *queue) front(now time.Time, limit int) []*message {
	var found []*message
	for len(found) < limit && len(q.waiting) > 0 && !q.waiting[0].visible.After(now) {
		m := heap.Pop(&q.waiting).(*message)
		if now.Before(m.expires) {
			found = append(found, m)
		} else {
			delete(q.byID, m.id)
		}
	}
	for _, m := range found {
		heap.Push(&q.waiting, m)
	}
	return found
}

func (q *queue) lease(m *message, until time.Time) {
	m.leases++
	m.visible = until
	heap.Fix(&q.waiting, m.index)
}

func (q *queue) remove(m *message) {
	heap.Remove(&q.waiting, m.index)
	delete(q.byID, m.id)
}

func (q *queue) list(now time.Time) []Message {
	var messages []Message
	for _, m := range slices.SortedFunc(maps.Values(q.byID), func(a, b *message) int { return a.arrival - b.arrival }) {
		if now.Before(m.expires) {
			messages = append(messages, Message{ID: m.id, Text: m.text, DequeueCount: m.dequeues, Visible: !m.visible.After(now)})
		}
	}
	return messages
}

// byVisibility is a heap with the next message to be received on top.
type byVisibility []*message

func (h byVisibility) Len() int { return len(h) }

func (h byVisibility) Less(i, j int) bool {
	return cmp.Or(h[i].visible.Compare(h[j].visible), h[i].arrival-h[j].arrival) < 0
}

func (h byVisibility) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *byVisibility) Push(item any) {
	m := item.(*message)
	m.index = len(*h)
	*h = append(*h, m)
}

func (h *byVisibility) Pop() any {
	last := len(*h) - 1
	m := (*h)[last]
	*h = slices.Delete(*h, last, last+1)
	return m
}
