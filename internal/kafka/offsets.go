package kafka

import (
	"maps"
	"slices"
	"strconv"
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

// metrics are the input's own.
type metrics struct {
	paused, lag *service.MetricGauge
	lost        *service.MetricCounter
}

func newMetrics(m *service.Metrics) metrics {
	all := metrics{paused: m.NewGauge("redpanda_partitions_paused"), lag: m.NewGauge("redpanda_lag", "topic", "partition"), lost: m.NewCounter("redpanda_records_lost")}
	all.paused.Set(0)
	all.lost.Incr(0)
	return all
}

// offsets knows which records are under way, and so each partition's first unacknowledged
// one, which is what may be committed. The lock guards the partitions and all that is in them.
type offsets struct {
	config  config
	log     *service.Logger
	metrics metrics
	client  *kgo.Client

	mu         sync.Mutex
	partitions map[partitionID]*partition
}

// partition needs the lock.
func (o *offsets) partition(id partitionID) *partition {
	if o.partitions[id] == nil {
		o.partitions[id] = newPartition(id)
	}
	return o.partitions[id]
}

// startAt takes the group's offset for a new assignment, which is negative if it has none.
func (o *offsets) startAt(id partitionID, committed kgo.EpochOffset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := o.partition(id)
	p.end, p.committed, p.polled = committed, committed, committed.Offset
}

// poll returns the state that a poll's records belong to.
func (o *offsets) poll(id partitionID, records []*kgo.Record) *partition {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := o.partition(id)
	p.polled = records[len(records)-1].Offset + 1
	return p
}

func (o *offsets) polledTo(id partitionID) int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.partition(id).polled
}

// skipTo lets the commit pass records that are gone.
func (o *offsets) skipTo(id partitionID, next kgo.EpochOffset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := o.partition(id)
	p.end, p.polled = next, next.Offset
}

// restart follows a log that was rewound. The rows of the old log that are under way are still sent.
func (o *offsets) restart(id partitionID, next kgo.EpochOffset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	old, fresh := o.partition(id), newPartition(id)
	fresh.end, fresh.polled, fresh.released = next, next.Offset, old.released
	o.partitions[id] = fresh
	if old.bad != nil {
		o.client.ResumeFetchPartitions(id.asMap())
		o.countPaused()
	}
}

// track returns a row with its tag for each record that is no transaction's marker.
// It reports false if the partition takes no more.
func (o *offsets) track(p *partition, records []*kgo.Record) (rows []feed.Row[*record], isTaken bool) {
	rows = make([]feed.Row[*record], 0, len(records))
	for _, r := range records {
		if !r.Attrs.IsControl() {
			rows = append(rows, feed.Row[*record]{Message: newMessage(r), Tag: &record{partition: p, position: kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset}}})
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if p.released || p.bad != nil {
		return nil, false
	}
	for _, row := range rows {
		row.Tag.element = p.unacknowledged.PushBack(row.Tag)
	}
	last := records[len(records)-1]
	p.end = kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}
	return rows, true
}

func (o *offsets) uncommitted() positions {
	o.mu.Lock()
	defer o.mu.Unlock()
	due := positions{}
	for id, p := range o.partitions {
		if position := p.committable(); position.Offset >= 0 && position.Offset != p.committed.Offset {
			due[id] = position
		}
	}
	return due
}

func (o *offsets) markCommitted(done positions) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, position := range done {
		if p := o.partitions[id]; p != nil {
			p.committed = position
		}
	}
}

func (o *offsets) owned() []partitionID {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Collect(maps.Keys(o.partitions))
}

// showLag counts from the start of the log for a partition that has no position yet.
func (o *offsets) showLag(starts, ends positions) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, end := range ends {
		if p := o.partitions[id]; p != nil {
			o.setLag(id, max(0, end.Offset-max(p.committable().Offset, starts[id].Offset)))
		}
	}
}

func (o *offsets) setLag(id partitionID, lag int64) {
	o.metrics.lag.Set(lag, id.topic, strconv.Itoa(int(id.number)))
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

	p.unacknowledged.Remove(tag.element)
}

func (o *offsets) pause(tag *record, err error) {
	p := tag.partition
	if p.bad != nil && p.bad.position.Offset < tag.position.Offset {
		return
	}
	p.bad, p.badErr = tag, err
	// A row of a log that has been rewound since cannot hold the new one back.
	if o.partitions[p.partitionID] != p {
		o.log.Errorf("The row at %s is no longer in the log, and was not delivered: %v", tag, err)
		return
	}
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
	o.metrics.paused.Set(paused)
}

func (o *offsets) reportPause(p *partition) {
	offset := p.bad.position.Offset
	o.log.Errorf("Paused %s at offset %d: %v. To go on, restart with dead_letter on the output, or with a mapping that mends or deletes the row; or stop the group and set this partition's offset to %d",
		p, offset, p.badErr, offset+1)
}

func (o *offsets) remind() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.partitions {
		if p.bad != nil {
			o.reportPause(p)
		}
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
		// The next owner reports it.
		o.setLag(p.partitionID, 0)
		// A pause would otherwise outlast the assignment, and silence the next one.
		if p.bad != nil {
			o.client.ResumeFetchPartitions(p.asMap())
		}
	}
	o.countPaused()
}
