package source

import (
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/blob"
	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

// maxBatchRows cuts a message of very many rows into batches that fit the feed's window several times.
const maxBatchRows = 1024

// place is a row of a message.
type place struct {
	*message
	// row is counted from 1, and is 0 unless the message has several.
	row int
}

func (p place) String() string {
	if p.row == 0 {
		return p.message.String()
	}
	return fmt.Sprintf("%s row %d", p.message, p.row)
}

// openAll opens one message at a time, since each may expand to 16 MiB.
func (in *input) openAll() {
	for m := range in.unopened {
		if in.reading.Err() != nil {
			in.leases.end(m)
			continue
		}
		body, pointer, err := in.codec.Decode(m.Text)
		if pointer != nil {
			in.fetch(m, pointer)
			continue
		}
		var texts [][]byte
		if err == nil {
			texts, err = in.codec.Unpack(body)
		}
		in.offer(m, texts, err)
	}
}

// fetch waits out a blob service that is down, which is no fault of the message.
func (in *input) fetch(m *message, pointer *wire.Pointer) {
	weight := int64(max(pointer.Bytes, wire.MaxExpandedBytes/blob.MaxInFlight))
	if in.fetching.Acquire(in.reading, weight) != nil {
		in.leases.end(m)
		return
	}
	in.stages.Go(func() {
		defer in.fetching.Release(weight)
		for {
			content, err := in.services.Fetch(in.reading, pointer)
			if err == nil || fault.KindOf(err) == fault.Row {
				in.blobs.Answered()
				texts := [][]byte{content}
				if err == nil && in.codec.JSON {
					texts, err = wire.SplitJSON(content, false)
				}
				in.offer(m, texts, err)
				return
			}
			if in.reading.Err() == nil {
				in.blobs.Failed(err)
				in.report.Failed(err, 1)
			}
			if !storage.Sleep(in.reading, time.Second) {
				in.leases.end(m)
				return
			}
		}
	})
}

// offer passes on all of a message's rows, or none. The error is what has gone wrong with it so far.
func (in *input) offer(m *message, texts [][]byte, err error) {
	at := place{message: m}
	for i := 0; err == nil && i < len(texts) && in.config.Payload.Format != payload.Raw; i++ {
		if texts[i], err = in.decoder.Row(texts[i]); err != nil && len(texts) > 1 {
			at.row = i + 1
		}
	}
	switch {
	case err != nil:
		m.unsettled.Store(1)
		in.leases.markStarted(m)
		// On its own, so that the round trip to the poison queue holds up no other message.
		in.stages.Go(func() { in.feed.Refuse(in.source, at, in.condemn(at, err), err) })
		return
	case len(texts) == 0:
		m.unsettled.Store(1)
		in.feed.Refuse(in.source, at, ledger.Blank, nil)
		return
	}

	m.unsettled.Store(int64(len(texts)))
	describe := describer(in.config.QueueName, m.Received)
	in.offering.Lock()
	defer in.offering.Unlock()
	for start := 0; start < len(texts); start += maxBatchRows {
		rows := make([]feed.Row[place], min(maxBatchRows, len(texts)-start))
		for i := range rows {
			rows[i] = feed.Row[place]{Message: service.NewMessage(texts[start+i]), Tag: at}
			if len(texts) > 1 {
				rows[i].Tag.row = start + i + 1
			}
			describe(rows[i].Message)
		}
		// After a stop the feed still takes rows, and releases them.
		_ = in.feed.Offer(in.reading, in.source, rows)
	}
}

// describer boxes the values once, and not for each row.
func describer(queueName string, m queue.Received) func(*service.Message) {
	var name, id, inserted, count any = queueName, m.ID, m.Inserted.UTC().Format(time.RFC3339), m.DequeueCount
	return func(row *service.Message) {
		row.MetaSetMut("queue_storage_queue_name", name)
		row.MetaSetMut(catalog.MetaMessageID, id)
		row.MetaSetMut("queue_storage_insertion_time", inserted)
		row.MetaSetMut("queue_storage_dequeue_count", count)
	}
}
