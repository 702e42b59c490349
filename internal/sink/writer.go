package sink

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// packingWriters is enough batches of one row to fill a few messages. Each is a goroutine that
// every collection must scan, so there are only gatheredWriters where the input gathers its rows.
const packingWriters, gatheredWriters = 2048, 512

type writer struct {
	*sender
	ledger *ledger.Ledger
	start  *health.Start
	// packer is nil unless pack is enabled, and letters unless dead_letter is set.
	packer  *packer
	letters *letters
	// turn lets one batch at a time take slots. Batches then end in their order,
	// and not all at the last moment, which keeps rows under way few.
	turn chan struct{}
}

// Build is the output's constructor. The engine's own limit counts batches, and a
// batch may be a single row, so it asks for one writer for each row that can be under way.
func Build(parsed *service.ParsedConfig, resources *service.Resources) (_ service.BatchOutput, _ service.BatchPolicy, writers int, _ error) {
	config, err := Parse(parsed)
	if err != nil {
		return nil, service.BatchPolicy{}, 0, err
	}
	writers = config.maxInFlight
	if config.Wire.Pack && ledger.Of(resources).Route().GatherUpTo > 0 {
		writers = max(writers, gatheredWriters)
	} else if config.Wire.Pack {
		writers = max(writers, packingWriters)
	}
	w, err := newWriter(config, resources, writers)
	if err == nil && parsed.Contains(FieldDeadLetter) {
		w.letters, err = newLetters(parsed, config.Timeout)
	}
	return w, service.BatchPolicy{}, writers, err
}

// Open returns the clients of an output, and makes no request. The observer may be nil if nothing will be sent.
func Open(config Config, observer queue.Observer) (health.Services, error) {
	return health.Open(config.Shared, queue.Config{MaxInFlight: config.maxInFlight, TTLSeconds: config.ttlSeconds}, observer)
}

func newWriter(config Config, resources *service.Resources, writers int) (*writer, error) {
	encoder, err := NewEncoder(config, resources.Logger())
	if err != nil {
		return nil, err
	}
	report := newReport(resources)
	services, err := Open(config, report)
	if err != nil {
		return nil, err
	}
	w := &writer{ledger: ledger.Of(resources), start: health.NewStart(services, resources), turn: make(chan struct{}, 1)}
	w.sender = newSender(encoder, services, report, w.ledger)
	if config.Wire.Pack {
		w.packer = newPacker(w.sender, writers)
	}
	return w, nil
}

// Connect holds rows back until the destination has answered the probe.
func (w *writer) Connect(ctx context.Context) error { return w.start.Await(ctx) }

// row is one message of a batch, on its way.
type row struct {
	// text is nil once the row is settled.
	text   []byte
	ticket *ledger.Ticket
	fate   ledger.Fate
	err    error
	batch  *sync.WaitGroup
}

// settle is called exactly once for each row.
func (r *row) settle(fate ledger.Fate, err error) {
	r.text, r.fate, r.err = nil, fate, err
	r.batch.Done()
}

// WriteBatch returns once every row is stored or has its own error.
func (w *writer) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	w.ledger.Writing(1)
	defer w.ledger.Writing(-1)

	var unsettled sync.WaitGroup
	unsettled.Add(len(batch))
	rows := make([]row, len(batch))
	for i, message := range batch {
		rows[i] = row{ticket: ledger.TicketOf(message), batch: &unsettled}
	}
	w.submit(ctx, batch, rows)
	if w.packer != nil {
		w.packer.waiting.Add(1)
	}
	unsettled.Wait()
	if w.packer != nil {
		w.packer.waiting.Add(-1)
	}

	if w.letters != nil {
		w.report.deadLettered(w.letters.store(ctx, batch, rows))
	}
	return w.answer(batch, rows)
}

func (w *writer) submit(ctx context.Context, batch service.MessageBatch, rows []row) {
	since, hasTurn := time.Now(), false
	for i := range rows {
		r := &rows[i]
		encoded, err := w.encoder.Row(batch, i)
		switch {
		case errors.Is(err, payload.ErrBlank):
			w.report.skipped()
			r.settle(ledger.Blank, nil)
			continue
		case err != nil:
			w.report.rejected(err, 1)
			r.settle(ledger.Rejected, err)
			continue
		}

		r.text = encoded.Text
		alone := parcel{ctx: ctx, delay: encoded.DelaySeconds, since: since}
		if w.packer != nil && !encoded.NeedsBlob {
			w.packer.add(alone, r)
			continue
		}
		// Taken only now, since Row may have waited for an earlier batch.
		if !hasTurn && len(rows) > 1 {
			w.turn <- struct{}{}
			defer func() { <-w.turn }()
			hasTurn = true
		}
		alone.rows = []*row{r}
		if encoded.NeedsBlob {
			w.sendByBlob(alone)
		} else {
			w.send(alone, encoded.Message, nil)
		}
	}
}

// answer notes each row's fate on its ticket, and returns the failures that the engine has to see to.
func (w *writer) answer(batch service.MessageBatch, rows []row) error {
	// Parts of the engine pass on only the headline, for every row. A row's own
	// fault there would send the victims of an outage to a fallback's file.
	var headline error
	failed, isAlike, isMerged := 0, true, false
	for i := range rows {
		r := &rows[i]
		switch {
		case r.err == nil:
			r.ticket.Delivered(r.fate)
			continue
		case r.ticket.Failed(r.err):
			r.err = nil
			continue
		}
		failed++
		isMerged = isMerged || r.ticket.IsMerged()
		isRowFault := fault.KindOf(r.err) == fault.Row
		isAlike = isAlike && (headline == nil || !isRowFault && fault.KindOf(headline) != fault.Row)
		if headline == nil || !isRowFault && fault.KindOf(headline) == fault.Row {
			headline = r.err
		}
	}

	if headline == nil {
		return nil
	}
	// Under retry and its like, no failure gets back to an input that could give up on the run.
	if w.ledger.Route().Retries && fault.KindOf(headline) == fault.Destination {
		w.start.Failed(headline)
	}
	// The engine takes an unmarked row for delivered, and marks only the first of those that were merged.
	if failed == len(rows) && isAlike || isMerged && fault.KindOf(headline) != fault.Row {
		return headline
	}
	marked := service.NewBatchError(batch, headline)
	for i, r := range rows {
		if r.err != nil {
			marked = marked.Failed(i, r.err)
		}
	}
	return marked
}

// Close has nothing to drain: the engine calls it after every WriteBatch has returned.
func (w *writer) Close(ctx context.Context) error {
	w.services.Close()
	w.start.Answered()
	w.report.close()
	if w.letters == nil {
		return nil
	}
	return w.letters.close(ctx)
}
