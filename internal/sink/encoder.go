package sink

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

// metaHeader is a CSV file's column names, as the engine's csv input sets it too.
const metaHeader = "header"

// A processor's error often quotes the row, so it stays out of this one.
var errProcessorFailed = fault.New(fault.ProcessorFailed, "a processor failed on this row, so it is not sent as it stands; see that processor's log line, and mend it or follow it with catch")

// Encoder turns the engine's messages into rows that may be sent. It is safe for concurrent use.
type Encoder struct {
	*wire.Codec
	payload   *payload.Encoder
	queueName string
	isRaw     bool
	delay     delayRule
	// undecided ends once a row has set the columns of text.
	undecided context.Context
	decide    context.CancelFunc
}

// Row is a row that may be sent.
type Row struct {
	Text []byte
	// Message is nil for a row that is to be packed, or to go by blob.
	Message      []byte
	NeedsBlob    bool
	DelaySeconds int32
}

// NewEncoder is the first step in building an output, for a run and a preview alike.
func NewEncoder(config Config, notes payload.Notes) (*Encoder, error) {
	rows, err := payload.NewEncoder(config.Payload, notes)
	e := &Encoder{Codec: wire.New(config.Wire), payload: rows, queueName: config.QueueName, isRaw: config.Payload.Format == payload.Raw, delay: config.delay}
	e.undecided, e.decide = context.WithCancel(context.Background())
	return e, err
}

// Row encodes one message of a batch. It returns payload.ErrBlank for a message
// to skip, and otherwise fails only through the row's own fault.
func (e *Encoder) Row(batch service.MessageBatch, i int) (row Row, _ error) {
	message := batch[i]
	source := sourceOf(message)
	if err := e.earlierFault(message, source); err != nil {
		return row, err
	}
	formatted, err := e.payload.Format(source)
	if err != nil && (!errors.Is(err, payload.ErrBlank) || !e.isEmptyMessage(message)) {
		return row, err
	}
	row.Text = formatted.Text
	if err := damageTo(row.Text, ledger.TicketOf(message)); err != nil {
		return row, err
	}
	if row.DelaySeconds, err = e.delay.of(message); err != nil {
		return row, err
	}
	row.Message, err = e.Admit(row.Text)
	row.NeedsBlob = errors.Is(err, wire.ErrNeedsBlob)
	if err != nil && !row.NeedsBlob {
		return row, err
	}

	if !formatted.MaySetColumns() {
		return row, nil
	}
	// The engine hands batches to many writers at once, and an odd later row must not win the race.
	ledger.TicketOf(batch[0]).AwaitEarlier(e.undecided)
	defer e.decide()
	return row, e.payload.Accept(formatted)
}

// isEmptyMessage reports whether a blank row is a queue's message, which raw passes on like any other.
func (e *Encoder) isEmptyMessage(message *service.Message) bool {
	_, isMessage := message.MetaGetMut(catalog.MetaMessageID)
	return e.isRaw && isMessage && message.GetError() == nil
}

// Pointer returns the blob's name and the message for a row that goes by blob.
func (e *Encoder) Pointer(text []byte) (name string, message []byte) {
	pointer, message := e.PointTo(e.queueName, text)
	return pointer.Blob, message
}

// earlierFault returns what an input or a processor found wrong with the row.
func (e *Encoder) earlierFault(message *service.Message, source payload.Row) error {
	if flaw := ledger.TicketOf(message).Flaw(); flaw != nil {
		return flaw
	}
	failure := message.GetError()
	if flaw, isFlaw := errors.AsType[*fault.Error](failure); isFlaw {
		return flaw
	}
	// Most mappings fail on a tombstone, which has nothing to redact.
	if failure == nil || e.payload.IsBlank(source) {
		return nil
	}
	if header := payload.SchemaRegistry(source.Bytes); header != nil {
		return fault.New(fault.ProcessorFailed, "a processor failed on this row: %s", header.Detail)
	}
	return errProcessorFailed
}

// damageTo returns an error if a mapping has put U+FFFD in place of what the row had when it was read.
func damageTo(text []byte, ticket *ledger.Ticket) error {
	if ticket.IsUnchanged(text) {
		return nil
	}
	added := payload.Replacements(text)
	if added == 0 {
		return nil
	}
	var damage error
	for _, content := range ticket.Contents() {
		added -= payload.Replacements(content)
		if damage == nil {
			damage = payload.Damage(content)
		}
	}
	if added <= 0 {
		return nil
	}
	return damage
}

func sourceOf(message *service.Message) (row payload.Row) {
	// Ask before taking: AsBytes would sort a structure's keys, and turn NaN into nothing.
	if message.HasStructured() && !message.HasBytes() {
		row.Structured, _ = message.AsStructured()
	} else {
		row.Bytes, _ = message.AsBytes()
	}
	if header, has := message.MetaGetMut(metaHeader); has {
		row.Header, _ = header.([]any)
	}
	return row
}
