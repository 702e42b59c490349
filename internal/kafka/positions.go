package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka's names for the two ends of a partition's log.
const endOfLog, startOfLog = -1, -2

// positions holds an offset for each of some partitions.
type positions map[partitionID]kgo.EpochOffset

func (p positions) byTopic() map[string]map[int32]kgo.EpochOffset {
	topics := map[string]map[int32]kgo.EpochOffset{}
	for id, position := range p {
		if topics[id.topic] == nil {
			topics[id.topic] = map[int32]kgo.EpochOffset{}
		}
		topics[id.topic][id.number] = position
	}
	return topics
}

// listOffsets asks the brokers for one end of each partition's log.
func listOffsets(ctx context.Context, client *kgo.Client, end int64, partitions ...partitionID) (positions, error) {
	found := positions{}
	if len(partitions) == 0 {
		return found, nil
	}
	request, topics := kmsg.NewPtrListOffsetsRequest(), map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, id := range partitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = id.number, end
		topics[id.topic] = append(topics[id.topic], asked)
	}
	for topic, asked := range topics {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
			found[partitionID{topic.Topic, p.Partition}] = kgo.EpochOffset{Epoch: p.LeaderEpoch, Offset: p.Offset}
		}
	}
	return found, err
}

// exactly is an offset with no epoch, which the client does not check against the log.
func exactly(offset int64) kgo.EpochOffset { return kgo.EpochOffset{Epoch: -1, Offset: offset} }

// assigned notes where each newly assigned partition starts. It also makes `start_offset: latest` mean one
// place for good, by committing it. Left to the client, a partition with no acknowledged row would start
// from a new end after each restart or rebalance, and lose the rows in between.
func (in *input) assigned(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var atEnd []partitionID
	for topic, partitions := range offsets {
		for number, offset := range partitions {
			id := partitionID{topic, number}
			if in.offsets.startAt(id, offset.EpochOffset()); in.config.startsAtEnd && offset.EpochOffset().Offset == endOfLog {
				atEnd = append(atEnd, id)
			}
		}
	}
	ends, err := listOffsets(ctx, in.client, endOfLog, atEnd...)
	if err != nil {
		return nil, err
	}
	for id, end := range ends {
		ends[id], offsets[id.topic][id.number] = exactly(end.Offset), kgo.NewOffset().At(end.Offset)
		in.offsets.startAt(id, ends[id])
	}
	return offsets, commit(ctx, in.client, ends)
}

// reposition finds a new place in a log that no longer has the old one. The loss is nil unless the client has noticed by itself.
func (in *input) reposition(id partitionID, loss *kgo.ErrDataLoss) error {
	starts, err := listOffsets(in.ctx, in.client, startOfLog, id)
	if err != nil {
		return err
	}
	ends, err := listOffsets(in.ctx, in.client, endOfLog, id)
	if err != nil {
		return err
	}
	was, next := in.offsets.polledTo(id), starts[id].Offset
	switch {
	case loss == nil && was < 0:
	case loss == nil && was < next:
		in.metrics.lost.Incr(next - was)
		in.log.Errorf("Kafka %s lost offsets %d to %d, which retention removed before they were read; reading goes on at %d", id, was, next-1, next)
		in.offsets.skipTo(id, exactly(next))
	default:
		// After a change of leader the brokers know where the logs parted. Otherwise any record may be new.
		if loss != nil && ends[id].Epoch > loss.ConsumedToEpoch {
			next = loss.ResetTo
		}
		in.log.Errorf("Kafka %s was rewound: this group had read to offset %d, and the log now ends at %d; reading goes on at %d, so some rows may be sent again", id, was, ends[id].Offset, next)
		in.offsets.restart(id, exactly(next))
	}
	in.client.SetOffsets(positions{id: exactly(next)}.byTopic())
	return nil
}

func commit(ctx context.Context, client *kgo.Client, offsets positions) (err error) {
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	client.CommitOffsetsSync(ctx, offsets.byTopic(), func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, reply *kmsg.OffsetCommitResponse, failed error) {
		if err = failed; failed != nil {
			return
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				if err == nil {
					err = kerr.ErrorForCode(p.ErrorCode)
				}
			}
		}
	})
	return err
}

// commitDue commits each partition that has moved. The caller holds in.committing.
func (in *input) commitDue(ctx context.Context) error {
	due := in.offsets.uncommitted()
	err := commit(ctx, in.client, due)
	if err == nil {
		in.offsets.markCommitted(due)
	}
	return err
}

func (in *input) keepCommitting() {
	in.every(in.config.commitPeriod, func() {
		in.committing.Lock()
		defer in.committing.Unlock()
		// A rebalance commits for itself.
		if err := in.commitDue(in.ctx); err != nil && in.ctx.Err() == nil && !errors.Is(err, kerr.RebalanceInProgress) {
			in.health.commitFailed(err)
		}
	})
}

// watchLag asks the brokers, since no fetch tells of the log's end while the queue is down.
func (in *input) watchLag() {
	in.every(min(max(in.config.commitPeriod, time.Second), 5*time.Second), func() {
		owned := in.offsets.owned()
		starts, startErr := listOffsets(in.ctx, in.client, startOfLog, owned...)
		if ends, endErr := listOffsets(in.ctx, in.client, endOfLog, owned...); startErr == nil && endErr == nil {
			in.offsets.showLag(starts, ends)
		}
	})
}

func (in *input) every(period time.Duration, work func()) {
	for tick := time.Tick(period); ; {
		select {
		case <-tick:
			work()
		case <-in.ctx.Done():
			return
		}
	}
}
