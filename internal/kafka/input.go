package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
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
	log     *service.Logger
	metrics metrics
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
	// committing keeps a commit from landing after its partitions have been given up.
	committing sync.Mutex
}

func newInput(config config, resources *service.Resources) *input {
	in := &input{config: config, log: resources.Logger(), metrics: newMetrics(resources.Metrics()), health: newHealth(config, resources.Logger())}
	in.offsets = &offsets{config: config, log: in.log, metrics: in.metrics, partitions: map[partitionID]*partition{}}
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
	options := slices.Concat([]kgo.Opt{kgo.WithHooks(in.health, in)}, in.config.connection, in.config.consumption)
	if in.config.group != "" {
		options = append(options, kgo.OnPartitionsRevoked(in.revoked), kgo.OnPartitionsLost(in.reset), kgo.OnPartitionsAssigned(in.reset), kgo.AdjustFetchOffsetsFn(in.assigned))
	}
	if _, err := kgo.NewClient(options...); err != nil {
		return err
	}
	in.reader.Go(in.read)
	in.reader.Go(in.watchLag)
	in.reader.Go(func() { in.every(remindInterval, in.offsets.remind) })
	if in.config.group != "" {
		in.reader.Go(in.keepCommitting)
	}
	return nil
}

// OnNewClient implements kgo.HookNewClient, which runs before the group is joined.
func (in *input) OnNewClient(client *kgo.Client) { in.client, in.offsets.client = client, client }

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
				rows, isTaken := in.offsets.track(f.partition, f.records[:count])
				if !isTaken {
					break
				}
				if len(rows) > 0 && in.feed.Offer(in.ctx, in.source, rows) != nil {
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

	// The partitions whose logs no longer have the place that was asked for.
	displaced := map[partitionID]*kgo.ErrDataLoss{}
	fetches := in.client.PollFetches(ctx)
	fetches.EachError(func(topic string, number int32, err error) {
		if loss, isLoss := errors.AsType[*kgo.ErrDataLoss](err); isLoss || errors.Is(err, kerr.OffsetOutOfRange) {
			displaced[partitionID{topic, number}] = loss
		} else if !errors.Is(err, ctx.Err()) {
			in.health.fetchFailed(topic, err)
		}
	})
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		id := partitionID{p.Topic, p.Partition}
		if _, isDisplaced := displaced[id]; len(p.Records) > 0 && !isDisplaced {
			all = append(all, fetched{in.offsets.poll(id, p.Records), p.Records})
		}
	})
	for id, loss := range displaced {
		// The client reports a loss only once, so this cannot wait for the next poll.
		for err := in.reposition(id, loss); err != nil && storage.Sleep(in.ctx, probePause); err = in.reposition(id, loss) {
			in.health.fetchFailed(id.topic, err)
		}
	}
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
func (in *input) revoked(ctx context.Context, _ *kgo.Client, assignment map[string][]int32) {
	leaving := in.release(assignment)
	drain, cancel := context.WithTimeout(in.ctx, drainTime)
	defer cancel()
	for _, p := range leaving {
		select {
		case <-p.drained:
		case <-drain.Done():
		}
	}

	in.committing.Lock()
	defer in.committing.Unlock()
	if err := in.commitDue(ctx); err != nil {
		in.health.commitFailed(err)
	}
	in.offsets.forget(leaving)
}

// reset drops the state of partitions that are lost, which cannot be committed
// since the group has moved on. It runs again when they are assigned, because
// the client may yield a few more of the old records after it reports a loss.
func (in *input) reset(_ context.Context, _ *kgo.Client, assignment map[string][]int32) {
	lost := in.release(assignment)
	in.committing.Lock()
	defer in.committing.Unlock()
	in.offsets.forget(lost)
}

func (in *input) release(assignment map[string][]int32) []*partition {
	in.polling.Lock()
	defer in.polling.Unlock()
	return in.offsets.release(assignment)
}
