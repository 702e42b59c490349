package kafka

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// remindInterval is how often a paused partition is reported again.
const remindInterval = 30 * time.Second

// offsets knows which records are under way, and marks for commit the offset of
// each partition's first unacknowledged one.
type offsets struct {
	config config
	log    *service.Logger
	paused *service.MetricGauge
	client *kgo.Client

	mu         sync.Mutex
	partitions map[partitionID]*partition
}

type partitionID struct {
	topic  string
	number int32
}

func (id partitionID) asMap() map[string][]int32 { return map[string][]int32{id.topic: {id.number}} }

// partition is the state of one assignment. A partition that is revoked and
// comes back gets a new one, so that late acknowledgements change nothing.
type partition struct {
	partitionID
	// unacknowledged holds *record in the order of their offsets.
	unacknowledged list.List
	// end is the position after the last record tracked.
	end kgo.EpochOffset
	// bad is the first record that was rejected through its own fault.
	bad    *record
	badErr error

	// A released partition takes no more records, and a forgotten one no acknowledgements.
	released, forgotten bool
	// drained closes once a released partition can advance no further.
	drained chan struct{}
}

type record struct {
	partition *partition
	position  kgo.EpochOffset
	element   *list.Element
}

func (r *record) String() string {
	return fmt.Sprintf("topic %s partition %d offset %d", r.partition.topic, r.partition.number, r.position.Offset)
}

func newOffsets(config config, resources *service.Resources) *offsets {
	o := &offsets{config: config, log: resources.Logger(), partitions: map[partitionID]*partition{}}
	o.paused = resources.Metrics().NewGauge("redpanda_partitions_paused")
	o.paused.Set(0)
	return o
}

func (o *offsets) partition(topic string, number int32) *partition {
	o.mu.Lock()
	defer o.mu.Unlock()
	id := partitionID{topic, number}
	if o.partitions[id] == nil {
		o.partitions[id] = &partition{partitionID: id, drained: make(chan struct{})}
	}
	return o.partitions[id]
}

// track returns rows with their tags, or nil if the partition takes no more.
func (o *offsets) track(p *partition, records []*kgo.Record) []feed.Row[*record] {
	o.mu.Lock()
	defer o.mu.Unlock()
	if p.released || p.bad != nil {
		return nil
	}
	rows := make([]feed.Row[*record], len(records))
	for i, r := range records {
		tag := &record{partition: p, position: kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset}}
		tag.element, rows[i].Tag = p.unacknowledged.PushBack(tag), tag
		p.end = kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}
	}
	return rows
}

// Wanted implements feed.Input. Rows before a bad one are still sent, so that
// the committed offset comes to rest on it.
func (o *offsets) Wanted(tag *record) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := tag.partition
	return !p.forgotten && (p.bad == nil || tag.position.Offset < p.bad.position.Offset)
}

// Failed implements feed.Input.
func (o *offsets) Failed(tag *record, err error, _ int) ledger.Fate {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case tag.partition.forgotten:
		return ledger.Released
	case !o.config.replay:
		o.log.Errorf("Dropped the row at %s, since auto_replay_nacks is false: %v", tag, err)
		return ledger.Rejected
	case fault.KindOf(err) == fault.Row:
		o.pause(tag, err)
		return ledger.Rejected
	}
	return ledger.Pending
}

// Settled implements feed.Input. A row that was not delivered holds the commit back.
func (o *offsets) Settled(tag *record, fate ledger.Fate) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := tag.partition
	defer p.closeIfDrained()
	isDropped := fate == ledger.Rejected && !o.config.replay
	if p.forgotten || !fate.IsDelivered() && !isDropped {
		return
	}

	wasFirst := p.unacknowledged.Front() == tag.element
	p.unacknowledged.Remove(tag.element)
	if wasFirst {
		o.client.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{p.topic: {p.number: p.committable()}})
	}
}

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

func (o *offsets) pause(tag *record, err error) {
	p := tag.partition
	if p.bad != nil && p.bad.position.Offset < tag.position.Offset {
		return
	}
	p.bad, p.badErr = tag, err
	o.client.PauseFetchPartitions(p.asMap())
	o.countPaused()
	o.reportPause(p)
}

func (o *offsets) countPaused() {
	var paused int64
	for _, p := range o.partitions {
		if p.bad != nil {
			paused++
		}
	}
	o.paused.Set(paused)
}

func (o *offsets) reportPause(p *partition) {
	offset := p.bad.position.Offset
	o.log.Errorf("Paused topic %s partition %d at offset %d: %v. To go on, restart with dead_letter on the output, or with a mapping that mends or deletes the row; or stop the group and set this partition's offset to %d",
		p.topic, p.number, offset, p.badErr, offset+1)
}

func (o *offsets) remind(ctx context.Context) {
	for {
		select {
		case <-time.After(remindInterval):
		case <-ctx.Done():
			return
		}
		o.mu.Lock()
		for _, p := range o.partitions {
			if p.bad != nil {
				o.reportPause(p)
			}
		}
		o.mu.Unlock()
	}
}

// release stops taking records for partitions that this member no longer owns.
func (o *offsets) release(assignment map[string][]int32) (released []*partition) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for topic, numbers := range assignment {
		for _, number := range numbers {
			if p := o.partitions[partitionID{topic, number}]; p != nil {
				p.released = true
				p.closeIfDrained()
				released = append(released, p)
			}
		}
	}
	return released
}

func (o *offsets) forget(partitions []*partition) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range partitions {
		p.forgotten = true
		delete(o.partitions, p.partitionID)
		// A pause would otherwise outlast the assignment, and silence the next one.
		if p.bad != nil {
			o.client.ResumeFetchPartitions(p.asMap())
		}
	}
	o.countPaused()
}
