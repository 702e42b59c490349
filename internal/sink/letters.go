package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/errgroup"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/letter"
)

// lettersAtOnce keeps a batch full of bad rows from waiting for one round trip after another.
const lettersAtOnce = 100

// letters is the output in the dead_letter field.
type letters struct {
	output  *service.OwnedOutput
	timeout time.Duration
}

func newLetters(parsed *service.ParsedConfig, timeout time.Duration) (*letters, error) {
	output, err := parsed.FieldOutput(FieldDeadLetter)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FieldDeadLetter, err)
	}
	return &letters{output: output, timeout: timeout}, output.Prime()
}

// store makes a letter of each row that failed through its own fault, and returns how many were stored.
// Each is written alone, so that one that fails has no other written twice.
func (l *letters) store(ctx context.Context, batch service.MessageBatch, rows []row) int {
	var bad []int
	for i, r := range rows {
		if r.err != nil && fault.KindOf(r.err) == fault.Row {
			bad = append(bad, i)
		}
	}
	if bad == nil {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()

	var writes errgroup.Group
	var stored atomic.Int64
	writes.SetLimit(lettersAtOnce)
	for _, i := range bad {
		writes.Go(func() error {
			r := &rows[i]
			if err := l.output.Write(ctx, newLetter(batch[i], r.err)); err != nil {
				r.err = letterFailure(r.err, err)
				return nil
			}
			r.fate, r.err = ledger.DeadLettered, nil
			stored.Add(1)
			return nil
		})
	}
	_ = writes.Wait() // Each error is on its row.
	return int(stored.Load())
}

func letterFailure(reason, err error) error {
	if refusal, isOurs := errors.AsType[*fault.Error](err); isOurs && refusal.Code.Kind() == fault.Row {
		// The letter will never fit, so the row stays what it was: a bad row.
		bad, _ := errors.AsType[*fault.Error](reason)
		return fault.New(bad.Code, "%s; and its dead letter was refused: %s", bad.Detail, refusal.Detail)
	}
	return fault.New(fault.DeadLetterFailed, "the dead letter for a %s row was not stored: %v", fault.CodeOf(reason), err)
}

// newLetter returns a message with the row's metadata, for the output's interpolations, but not its ticket.
func newLetter(message *service.Message, reason error) *service.Message {
	l := letter.Letter{Code: string(fault.CodeOf(reason)), Error: reason.Error(), Metadata: map[string]any{}}
	if errors.Is(reason, errProcessorFailed) {
		l.Error = l.Code + ": " + message.GetError().Error()
	}
	var isUnprocessed bool
	if l.Row, isUnprocessed = rowToKeep(message); isUnprocessed {
		l.Code = string(fault.ProcessorFailed)
	}

	written := service.NewMessage(nil)
	_ = message.MetaWalkMut(func(key string, value any) error { // It returns only this function's error.
		l.Metadata[key] = value
		written.MetaSetMut(key, value)
		return nil
	})
	written.SetBytes(l.Append(nil))
	return written
}

// rowToKeep returns the message's content, unless processors have spoilt what was read. Then it
// returns the row as it was read, which must go through them again before it is sent.
func rowToKeep(message *service.Message) (content []byte, isUnprocessed bool) {
	ticket, source := ledger.TicketOf(message), sourceOf(message)
	content, _ = message.Copy().AsBytes()
	// The engine writes nothing for a structure that holds NaN.
	isLost := source.Structured != nil && len(content) == 0
	if read := ticket.Contents(); len(read) == 1 && (isLost || ticket.Flaw() != nil || damageTo(content, ticket) != nil) {
		return read[0], !bytes.Equal(read[0], content)
	}
	if isLost {
		return fmt.Append(nil, source.Structured), false
	}
	return content, false
}

// close waits only briefly. No letter is under way, and an output that never connected would not end.
func (l *letters) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := l.output.Close(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
