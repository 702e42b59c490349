package output

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

type writer struct {
	encoder *sink.Encoder
	client  *queue.Client
	// packer is nil unless pack is enabled.
	packer   *packer
	probe    *probe
	firstRow firstRowGate
	report   *report
	board    *sink.Board
}

func newWriter(config sink.Config, encoder *sink.Encoder, resources *service.Resources) (_ *writer, err error) {
	w := &writer{encoder: encoder, board: sink.BoardOf(resources)}
	w.report = newReport(resources, w.board)
	if w.client, err = queue.New(config.Queue, w.report); err != nil {
		return nil, err
	}
	if config.Payload.Pack {
		w.packer = newPacker(w.encoder.Encoder, engineWriters(config), w.client, w.report)
	}
	w.probe = &probe{client: w.client, board: w.board, timeout: config.Queue.Timeout}
	if config.Queue.Address.Account().ExposesSAS() {
		resources.Logger().Warn("The endpoint is http, so anyone on the network can read the SAS token; use https")
	}
	return w, nil
}

// Connect holds rows back until the destination has answered the probe.
func (w *writer) Connect(ctx context.Context) error { return w.probe.run(ctx) }

// WriteBatch returns once every row is stored or has its own error.
func (w *writer) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	w.board.Writing.Add(1)
	defer w.board.Writing.Add(-1)
	w.firstRow.wait(w.encoder, batch)

	since, outcome := time.Now(), newOutcome(len(batch))
	for i, message := range batch {
		row, err := w.encoder.Row(message)
		switch {
		case errors.Is(err, payload.ErrBlank):
			w.report.skipped()
			outcome.settle(i, nil)
		case err != nil:
			w.report.settled(1, err)
			outcome.settle(i, err)
		case w.packer != nil:
			w.packer.add(ctx, row, since, receipt{outcome, i})
		default:
			message := queue.Message{Text: w.encoder.Encode(row.Text), DelaySeconds: row.DelaySeconds, Since: since}
			w.client.Submit(ctx, message, func(err error) {
				w.report.settled(1, err)
				outcome.settle(i, err)
			})
		}
	}

	if w.packer != nil {
		w.packer.waiting.Add(1)
		defer w.packer.waiting.Add(-1)
	}
	return outcome.wait(batch)
}

// Close has nothing to drain: the engine calls it after every WriteBatch has returned.
func (w *writer) Close(context.Context) error {
	w.client.Close()
	w.board.Remove(w.probe)
	w.report.close()
	return nil
}
