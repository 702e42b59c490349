package source

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/semaphore"

	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

// input joins the stages that a message passes: the receiver leases it, the opener
// turns it into rows for the feed, and the rows' fates decide how its lease ends.
type input struct {
	config   config
	services health.Services
	start    *health.Start
	// blobs is apart from start, so that good receives do not hide a blob service that is down.
	blobs   *ledger.Destination
	report  *report
	codec   *wire.Codec
	decoder *payload.Decoder

	ledger *ledger.Ledger
	source *ledger.Source
	feed   *feed.Feed[place]
	leases *leases

	// unopened has room for every message that may be leased.
	unopened chan *message
	// offering gives the feed one caller at a time, and fetching bounds the bytes of blobs on their way to it.
	offering sync.Mutex
	fetching *semaphore.Weighted

	// reading ends when no more rows are to be started. Leases are still seen to until Close.
	reading           context.Context
	stop              context.CancelFunc
	begin, watch, end sync.Once
	stages            sync.WaitGroup
}

// Build is the input's constructor.
func Build(parsed *service.ParsedConfig, resources *service.Resources) (service.BatchInput, error) {
	config, err := options.Read(parsed, parse)
	if err != nil {
		return nil, err
	}
	in := &input{
		config: config, report: newReport(resources), codec: wire.New(config.Wire), ledger: ledger.Of(resources),
		unopened: make(chan *message, config.maxLeased), fetching: semaphore.NewWeighted(wire.MaxExpandedBytes),
	}
	if in.decoder, err = payload.NewDecoder(config.Payload, resources.Logger()); err != nil {
		return nil, err
	}
	if in.services, err = open(config, in.report); err != nil {
		return nil, err
	}
	in.start, in.feed, in.source = health.NewStart(in.services, resources), feed.New(in.ledger, in), in.ledger.NewEndless()
	if config.stopWhenEmpty {
		in.source = in.ledger.NewFinite(ledger.UnknownSize)
	}
	in.blobs = in.ledger.NewDestination(config.Timeout)
	in.blobs.Answered()
	in.leases = newLeases(config, in.services.Queue, in.report, in.failDelete)
	in.reading, in.stop = context.WithCancel(in.ledger.Running())
	return in, nil
}

// Connect fails by name while the credential, a queue or the container is wrong.
func (in *input) Connect(ctx context.Context) error {
	if err := in.start.Await(ctx); err != nil {
		return err
	}
	in.begin.Do(func() {
		in.leases.start()
		in.stages.Go(in.receiveAll)
		in.stages.Go(in.openAll)
		in.stages.Go(in.watchDepth)
		context.AfterFunc(in.reading, in.handBack)
	})
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	// The engine gives every read one context, which ends at a stop. Close comes only once the rows under way are done.
	in.watch.Do(func() { context.AfterFunc(ctx, in.stop) })
	return in.feed.Next(ctx)
}

// handBack releases the messages that have not been started, and has a run that is being cut off wait a moment for that.
func (in *input) handBack() {
	in.ledger.Writing(1)
	defer in.ledger.Writing(-1)
	in.feed.Drain()
	in.stages.Wait()
	in.feed.End()
	// Rows that wait for an output to start will not be finished, and a run that is cut off does not wait for Close.
	if in.ledger.Totals().Unstarted > 0 {
		in.leases.endAll()
	}
	in.leases.awaitEnding()
}

// Close runs after the engine has answered for every row that it passed on.
func (in *input) Close(context.Context) error {
	in.stop()
	in.stages.Wait()
	in.leases.close()
	in.services.Close()
	in.start.Answered()
	in.report.Close()
	return nil
}

// failDelete fails a run that was to leave the queue empty. Otherwise the message only comes again.
func (in *input) failDelete(m *message, err error) {
	in.report.Failed(err, 1)
	if in.config.stopWhenEmpty {
		in.abort("%s was delivered, but not deleted: %v", m, err)
	}
}

func (in *input) abort(format string, args ...any) {
	in.end.Do(func() { in.source.Fail(format, args...) })
	in.stop()
}

// watchDepth keeps the gauge current, for as long as the credential may read it.
func (in *input) watchDepth() {
	const interval = 15 * time.Second
	for tick := time.Tick(interval); ; {
		properties, err := in.services.Queue.Properties(in.reading)
		if err == nil && !properties.Readable {
			return
		} else if err == nil {
			in.report.depth.Set(int64(properties.Depth))
		}
		select {
		case <-tick:
		case <-in.reading.Done():
			return
		}
	}
}
