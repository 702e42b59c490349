// Package catalog lists our inputs for the commands, which must know what each
// one does without linking it. An input adds itself when it is registered.
package catalog

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Names that several packages need.
const (
	// QueueComponent is both the queue input and the queue output.
	QueueComponent = "azure_queue_storage_seatunnel"
	// StdoutOutput is the output that the receive command writes to.
	StdoutOutput      = "azure_queue_stdout"
	MetaMessageID     = "queue_storage_message_id"
	MetricRowsSkipped = "azure_queue_rows_skipped"
)

// Input is an input that reports to the ledger.
type Input struct {
	Name string
	// Commits is true if an acknowledgement makes the source forget a row for good.
	Commits bool

	// The rest is for check and preview, which open no input. It is nil for a file input.

	Spec func() *service.ConfigSpec
	// Pretend returns a function that gives a preview's rows the input's metadata.
	Pretend func(*service.ParsedConfig) (describe func(*service.Message), err error)
	// Inspect returns what the config reads from, and makes no request.
	Inspect func(*service.ParsedConfig) (Target, error)
}

// Target is something that a config reads or writes.
type Target interface {
	// Check tries it, and changes nothing. The findings are shown even if it fails.
	Check(context.Context) ([]Finding, error)
	// String returns its address, which holds no credential.
	String() string
	Close()
}

// Finding is one line of a check's report, as in "credential: good".
type Finding struct{ Subject, State string }

var inputs = map[string]Input{}

// AddInput is called only while packages are initialised.
func AddInput(input Input) { inputs[input.Name] = input }

// InputNamed reports false for an input that is not ours.
func InputNamed(name string) (Input, bool) {
	input, isOurs := inputs[name]
	return input, isOurs
}

var registration error

// Note keeps the error of a registration. That happens while packages are initialised,
// where a panic would take down a host that may not even use the component.
func Note(err error) { registration = errors.Join(registration, err) }

// Registration returns the errors that Note has kept.
func Registration() error { return registration }
