package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const (
	// pollTime bounds how long a rebalance waits for a poll to end.
	pollTime = 200 * time.Millisecond
	// drainTime is how long a rebalance waits for rows under way. It is well
	// inside the minute that the group allows.
	drainTime  = 20 * time.Second
	commitTime = 5 * time.Second
)

type input struct {
	config  config
	health  *health
	offsets *offsets
	feed    *feed.Feed[*record]
	source  *ledger.Source

	client *kgo.Client
	ctx    context.Context
	stop   context.CancelFunc
	reader sync.WaitGroup
	// polling is held from a poll until its records are tied to their partitions'
	// state, so that no record from before a revoke counts for a later assignment.
	polling sync.Mutex
}

func newInput(config config, resources *service.Resources) *input {
	in := &input{config: config, health: newHealth(config, resources.Logger())}
	in.offsets = newOffsets(config, resources)
	account := ledger.Of(resources)
	in.feed, in.source = feed.New(account, in.offsets), account.NewEndless()
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in
}

// Connect fails by name while a broker, the password or a topic is wrong. The
// client alone would wait on each of those in silence.
func (in *input) Connect(ctx context.Context) error {
	if in.client != nil {
		return nil
	}
	if err := in.health.probe(ctx); err != nil {
		return err
	}
	options := append(append([]kgo.Opt{kgo.WithHooks(in.health)}, in.config.connection...), in.config.consumption...)
	if in.config.group != "" {
		options = append(options, kgo.OnPartitionsRevoked(in.revoked), kgo.OnPartitionsLost(in.reset), kgo.OnPartitionsAssigned(in.reset), kgo.AutoCommitCallback(in.health.committed))
	}
	if in.config.group != "" && in.config.startsAtEnd {
		start := new(startAtEnd)
		options = append(options, kgo.WithHooks(start), kgo.AdjustFetchOffsetsFn(start.pin))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	in.client, in.offsets.client = client, client
	in.reader.Go(in.read)
	in.reader.Go(func() { in.offsets.remind(in.ctx) })
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return in.feed.Next(ctx)
}

// Close runs after the engine has settled every row that it took. Leaving the
// group revokes the partitions, which commits them.
func (in *input) Close(context.Context) error {
	in.stop()
	in.reader.Wait()
	if in.client != nil {
		in.client.Close()
	}
	return nil
}

// fetched is one poll's records for one partition.
type fetched struct {
	partition *partition
	records   []*kgo.Record
}

func (in *input) read() {
	for in.ctx.Err() == nil {
		for _, f := range in.poll() {
			for len(f.records) > 0 {
				count := in.batchLength(f.records)
				rows := in.offsets.track(f.partition, f.records[:count])
				if rows == nil {
					break
				}
				for i := range rows {
					rows[i].Message = newMessage(f.records[i])
				}
				if in.feed.Offer(in.ctx, in.source, rows) != nil {
					return
				}
				f.records = f.records[count:]
			}
		}
	}
}

func (in *input) poll() (all []fetched) {
	in.polling.Lock()
	defer in.polling.Unlock()
	ctx, cancel := context.WithTimeout(in.ctx, pollTime)
	defer cancel()

	in.client.PollFetches(ctx).EachPartition(func(p kgo.FetchTopicPartition) {
		if p.Err != nil && !errors.Is(p.Err, ctx.Err()) {
			in.health.fetchFailed(p.Topic, p.Err)
		}
		if len(p.Records) > 0 {
			all = append(all, fetched{in.offsets.partition(p.Topic, p.Partition), p.Records})
		}
	})
	return all
}

func (in *input) batchLength(records []*kgo.Record) int {
	size := 0
	for i, r := range records {
		if size += 1 + len(r.Key) + len(r.Value); i > 0 && size > in.config.batchBytes {
			return i
		}
	}
	return len(records)
}

// revoked lets the rows under way finish and commits them, so that the next owner repeats none.
func (in *input) revoked(ctx context.Context, client *kgo.Client, assignment map[string][]int32) {
	leaving := in.release(assignment)
	drain, cancel := context.WithTimeout(in.ctx, drainTime)
	defer cancel()
	for _, p := range leaving {
		select {
		case <-p.drained:
		case <-drain.Done():
		}
	}
	in.offsets.forget(leaving)

	commit, cancel := context.WithTimeout(ctx, commitTime)
	defer cancel()
	if err := client.CommitMarkedOffsets(commit); err != nil {
		in.health.commitFailed(err)
	}
}

// reset drops the state of partitions that are lost, which cannot be committed
// since the group has moved on. It runs again when they are assigned, because
// the client may yield a few more of the old records after it reports a loss.
func (in *input) reset(_ context.Context, _ *kgo.Client, assignment map[string][]int32) {
	in.offsets.forget(in.release(assignment))
}

func (in *input) release(assignment map[string][]int32) []*partition {
	in.polling.Lock()
	defer in.polling.Unlock()
	return in.offsets.release(assignment)
}
