package scan

import (
	"bytes"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/letter"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	fieldRejectUnprocessed = "reject_processor_failed"

	// maxLetterBytes has room for the longest row when JSON takes six bytes for each of its own.
	maxLetterBytes = 8 * maxRowBytes
)

func lettersSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Reads a file of dead letters, and gives back each one's row with its metadata.").
		Field(service.NewBoolField(fieldRejectUnprocessed).
			Description("Whether to reject a `processor_failed` letter. Set it in a config that lacks the processors that such a row has yet to go through.").
			Default(false))
}

func parseLetters(r *options.Reader) creator {
	rejectUnprocessed := r.Get(r.FieldBool, fieldRejectUnprocessed)
	return creator{open: func(text io.Reader) nextFunc {
		return (&letterReader{lines: newLineReader(text, "\n", maxLetterBytes), rejectUnprocessed: rejectUnprocessed}).next
	}}
}

// letterReader opens the letters of each line. A line holds several only after a write was cut short.
type letterReader struct {
	lines             *lineReader
	rejectUnprocessed bool
	// rest is the part of a damaged line that has not been returned yet.
	rest []byte
}

func (r *letterReader) next() (*service.Message, error) {
	if len(r.rest) == 0 {
		line, err := r.lines.next()
		if err != nil {
			return nil, err
		}
		if line.GetError() != nil {
			return r.unopened(nil, fault.New(fault.TooLarge, "the line is longer than the %d MiB that a dead letter may have", maxLetterBytes>>20)), nil //nolint:nilerr // the error travels on the row
		}
		text, err := line.AsBytes()
		if err != nil {
			return nil, err
		}
		if len(bytes.TrimSpace(text)) == 0 {
			return service.NewMessage(nil), nil
		}
		if whole, err := letter.Parse(text); err == nil {
			return r.row(whole), nil
		}
		r.rest = text
	}

	var text []byte
	text, r.rest = letter.Cut(r.rest)
	opened, err := letter.Parse(text)
	if err != nil {
		return r.unopened(bytes.Clone(text), fault.New(fault.NotARow, "this is not a whole dead letter: %v", err)), nil
	}
	return r.row(opened), nil
}

func (r *letterReader) unopened(text []byte, err *fault.Error) *service.Message {
	message := faultyRow(text, err)
	message.MetaSetMut(metaLine, r.lines.line)
	return message
}

func (r *letterReader) row(opened letter.Letter) *service.Message {
	message := service.NewMessage(opened.Row)
	for key, value := range opened.Metadata {
		message.MetaSetMut(key, value)
	}
	switch code := fault.Code(opened.Code); {
	case code == fault.ProcessorFailed && r.rejectUnprocessed:
		message.SetError(fault.New(code, "a processor failed on this row, so it is not ready to send; run it through its own config, with the dead_letters scanner"))
	case code == fault.TooLarge && len(opened.Row) == 0:
		// It would otherwise pass for a blank row.
		message.SetError(fault.New(code, "the row was too long to keep in its dead letter; take it from its source"))
	}
	return message
}
