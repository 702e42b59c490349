package kafka

import (
	"container/list"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

type partitionID struct {
	topic  string
	number int32
}

func (id partitionID) String() string {
	return fmt.Sprintf("topic %s partition %d", id.topic, id.number)
}

func (id partitionID) asMap() map[string][]int32 { return map[string][]int32{id.topic: {id.number}} }

// partition is the state of one assignment. A partition that is revoked and comes back, or
// whose log is rewound, gets a new one, so that late acknowledgements change nothing.
type partition struct {
	partitionID
	// unacknowledged holds *record in the order of their offsets.
	unacknowledged list.List
	// end is the position after the last record tracked, and committed what the group was last known
	// to have. The offset of each is negative until it is known.
	end, committed kgo.EpochOffset
	// polled is the offset after the last record that the client gave, tracked or not.
	polled int64
	// bad is the first record that was rejected through its own fault.
	bad    *record
	badErr error

	// A released partition takes no more records, and a forgotten one no acknowledgements.
	released, forgotten bool
	// drained closes once a released partition can advance no further.
	drained chan struct{}
}

func newPartition(id partitionID) *partition {
	return &partition{partitionID: id, end: exactly(-1), committed: exactly(-1), polled: -1, drained: make(chan struct{})}
}

type record struct {
	partition *partition
	position  kgo.EpochOffset
	element   *list.Element
}

func (r *record) String() string { return fmt.Sprintf("%s offset %d", r.partition, r.position.Offset) }

func (p *partition) committable() kgo.EpochOffset {
	if first := p.unacknowledged.Front(); first != nil {
		return first.Value.(*record).position
	}
	return p.end
}

func (p *partition) closeIfDrained() {
	first := p.unacknowledged.Front()
	if p.released && (first == nil || first.Value == p.bad) {
		select {
		case <-p.drained:
		default:
			close(p.drained)
		}
	}
}
