package files

import (
	"context"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// scanner cuts one file into rows. It is one of ours, or any that the engine has.
type scanner struct{ ackedScanner }

type ackedScanner interface {
	NextBatch(context.Context) (service.MessageBatch, service.AckFunc, error)
	Close(context.Context) error
}

// next drops the acknowledgement, since the ledger knows when a file is done.
func (s scanner) next(ctx context.Context) (service.MessageBatch, error) {
	messages, _, err := s.NextBatch(ctx)
	return messages, err
}

// openFunc starts a scanner on a file's bytes.
type openFunc func(io.ReadCloser, *service.ScannerSourceDetails) (scanner, error)

// opener takes the Create method of either of the engine's two kinds of scanner creator.
func opener[S ackedScanner](create func(io.ReadCloser, service.AckFunc, *service.ScannerSourceDetails) (S, error)) openFunc {
	return func(content io.ReadCloser, details *service.ScannerSourceDetails) (scanner, error) {
		created, err := create(content, func(context.Context, error) error { return nil }, details)
		return scanner{created}, err
	}
}
