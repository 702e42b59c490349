package queuetest

import (
	"slices"
	"time"
)

// Entry is a message that a request stored.
type Entry struct {
	Queue, Text string
	// TTL and Delay are the request's parameters.
	TTL, Delay string
	ReplyLost  bool
}

// Message is a message that is still in its queue.
type Message struct {
	ID, Text     string
	DequeueCount int
	// Visible is false while it is leased or delayed.
	Visible bool
}

// StandIn is a strict imitation of a storage account. Its own methods are the
// queue service's, whose lock guards the unexported fields.
type StandIn struct {
	Account
	service
	// Blobs is the account's blob service, which has a Behaviour and Stats of its own.
	Blobs *BlobService

	queues        map[string]*queue
	entries       []Entry
	earlyPointers []string
	firstReceived time.Time
}

// StartStandIn serves on free ports of loopback: https, or http with no certificate.
// The behaviour is the queue service's.
func StartStandIn(certificate *Certificate, behaviour Behaviour) *StandIn {
	s := &StandIn{queues: map[string]*queue{}, Blobs: &BlobService{blobs: map[string]map[string][]byte{}}}
	s.start("queue", s, certificate, behaviour)
	s.Blobs.start("blob", s.Blobs, certificate, Behaviour{})
	s.Account = newAccount(s.server.URL, s.Blobs.server.URL, certificate)
	return s
}

// Stop closes both services and every connection.
func (s *StandIn) Stop() {
	s.stop()
	s.Blobs.stop()
}

// Entries returns every message that a request stored, deleted ones too, in the order of their arrival.
func (s *StandIn) Entries() (entries []Entry) {
	s.locked(func() { entries = slices.Clone(s.entries) })
	return entries
}

// Texts returns the texts of the Entries.
func (s *StandIn) Texts() (texts []string) {
	for _, entry := range s.Entries() {
		texts = append(texts, entry.Text)
	}
	return texts
}

// Put adds visible messages to a queue with no request, so they are in neither Entries nor Stats.
func (s *StandIn) Put(queue string, texts ...string) {
	s.locked(func() {
		now := s.now()
		for _, text := range texts {
			s.queue(queue).add(text, now, 0, week)
		}
	})
}

// Messages returns what is left in a queue, hidden or not, in the order of arrival.
func (s *StandIn) Messages(queue string) (messages []Message) {
	s.locked(func() { messages = s.queue(queue).list(s.now()) })
	return messages
}

// Remaining returns the texts of a queue's Messages.
func (s *StandIn) Remaining(queue string) (texts []string) {
	for _, message := range s.Messages(queue) {
		texts = append(texts, message.Text)
	}
	return texts
}

// Depth counts a queue's messages, hidden or not, without listing them.
func (s *StandIn) Depth(queue string) (depth int) {
	s.locked(func() { depth = s.queue(queue).depth() })
	return depth
}

// EarlyPointers returns the name in each pointer message that arrived before its blob was stored.
func (s *StandIn) EarlyPointers() (names []string) {
	s.locked(func() { names = slices.Clone(s.earlyPointers) })
	return names
}

// now needs the lock.
func (s *StandIn) now() time.Time { return time.Now().Add(s.behaviour.ClockOffset) }

// queue needs the lock.
func (s *StandIn) queue(name string) *queue {
	if s.queues[name] == nil {
		s.queues[name] = &queue{byID: map[string]*message{}}
	}
	return s.queues[name]
}
