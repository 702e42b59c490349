package scan

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/text/encoding"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	// maxRowBytes bounds the memory that one row of a file can take.
	maxRowBytes = 16 << 20
	readSize    = 64 << 10
)

var errBareCR = errors.New("its lines end in a bare CR, as on classic Mac OS; save it with LF or CRLF line ends")

// nextFunc returns a file's next row, or io.EOF itself at a proper end. A row
// that is at fault comes as a flawed message, which is empty if its content
// could not be kept. A returned error ends the file.
type nextFunc func() (*service.Message, error)

// creator is what each of our scanners supplies.
type creator struct {
	open func(text io.Reader) nextFunc
	// encoding is nil for UTF-8.
	encoding encoding.Encoding
}

func registerScanner(env *service.Environment, name string, spec *service.ConfigSpec, parse func(*options.Reader) creator) error {
	return env.RegisterBatchScannerCreator(name, spec, func(parsed *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
		return options.Read(parsed, parse)
	})
}

// Create reads the byte order mark here, and not in the input, to see one inside gzip too.
func (c creator) Create(source io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	return service.AutoAggregateBatchScannerAcks(scanner{c.open(asText(source, c.encoding)), source}, ack), nil
}

func (creator) Close(context.Context) error { return nil }

type scanner struct {
	next   nextFunc
	source io.Closer
}

func (s scanner) NextBatch(context.Context) (service.MessageBatch, error) {
	message, err := s.next()
	if err != nil {
		return nil, err
	}
	return service.MessageBatch{message}, nil
}

func (s scanner) Close(context.Context) error { return s.source.Close() }

var errRowTooLong = fmt.Errorf("too_large: a row is longer than %d MiB; look for a quote that is never closed", maxRowBytes>>20)

// rowBudget stops a parser that would buffer without end, until renew is called.
type rowBudget struct {
	io.Reader
	spent int
}

func (b *rowBudget) renew() { b.spent = 0 }

func (b *rowBudget) Read(p []byte) (int, error) {
	// A parser reads ahead of its row, so allow for that.
	if b.spent > maxRowBytes+readSize {
		return 0, errRowTooLong
	}
	n, err := b.Reader.Read(p)
	b.spent += n
	return n, err
}

// faultyRow is a row that is at fault. Its text is nil if it could not be kept.
func faultyRow(text []byte, err *fault.Error) *service.Message {
	message := service.NewMessage(text)
	message.SetError(err)
	return message
}
