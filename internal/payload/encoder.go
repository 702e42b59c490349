// Package payload turns a row into text and back: formats, columns and
// types. It does no I/O, and knows neither the
// engine nor the service. Every error about a row is a *fault.Error.
package payload

import (
	"bytes"
	"errors"
	"sync/atomic"
	"unicode/utf8"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// ErrBlank is returned for a row that holds nothing to send.
var ErrBlank = errors.New("blank row")

var byteOrderMark = []byte("\uFEFF")

// Row is one record, as bytes or as a structure.
type Row struct {
	Bytes []byte
	// Structured, when not nil, is used in place of Bytes.
	Structured any
	// Header names the columns of the CSV file that the row came from. Its
	// elements are strings; the type is the one that the engine's metadata has.
	Header []any
	// isFields is true for an array that is known to be one row.
	isFields bool
}

// Formatted is a row's text, which may share memory with the row.
type Formatted struct {
	Text []byte
	// shape is set while no row has been accepted whose columns the others must have.
	shape *layout
}

// Encoder formats the rows of one output. It is safe for concurrent use.
type Encoder struct {
	config  Config
	notes   Notes
	columns *columnSet
	// first holds the keys that all text rows must have when no columns are set.
	first atomic.Pointer[layout]
}

// Notes receives what an Encoder has to say about rows that it accepts.
type Notes interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// NewEncoder fails with the name of the field that is wrong.
func NewEncoder(config Config, notes Notes) (*Encoder, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	columns, err := newColumnSet(config, notes)
	if err != nil {
		return nil, err
	}
	return &Encoder{config: config, notes: notes, columns: columns}, nil
}

// Format returns a row's text. Once nothing else stands in the row's way, pass the result to Accept.
func (e *Encoder) Format(row Row) (Formatted, error) {
	if e.IsBlank(row) {
		return Formatted{}, ErrBlank
	}
	return e.format(row)
}

// IsBlank reports whether the row is skipped rather than sent.
func (e *Encoder) IsBlank(row Row) bool {
	switch {
	case row.Structured != nil:
		return false
	case e.config.Format == Raw:
		return len(row.Bytes) == 0
	}
	return len(bytes.TrimSpace(bytes.TrimPrefix(row.Bytes, byteOrderMark))) == 0
}

func (e *Encoder) format(row Row) (formatted Formatted, err error) {
	if e.config.Format == Raw {
		formatted.Text = row.Bytes
		if row.Structured != nil {
			formatted.Text, err = appendStructured(nil, row.Structured, 0)
		}
		return formatted, err
	}

	root, err := rootOf(row)
	if err != nil {
		return formatted, err
	}
	parser := newParser()
	defer parser.release()
	if parser.text, formatted.shape, err = e.appendRow(parser.text[:0], parser, root, row); err != nil {
		return formatted, err
	}
	// Most JSON rows are compact already, and need no memory of their own.
	formatted.Text = root.raw
	if !bytes.Equal(formatted.Text, parser.text) {
		formatted.Text = bytes.Clone(parser.text)
	}
	if e.config.Format == JSON {
		formatted.Text = escapeNonCharacters(formatted.Text)
	}
	return formatted, nil
}

func (e *Encoder) appendRow(dst []byte, parser *parser, root value, row Row) (_ []byte, shape *layout, err error) {
	if e.config.Format == JSON && e.columns == nil && root.kind() == '{' && row.Header == nil {
		// The common case needs no list of fields, only one pass over the bytes.
		dst, err = root.appendJSON(dst)
		return dst, nil, err
	}
	fields, err := e.fieldsOf(parser, root, row)
	if err != nil {
		return nil, nil, err
	}
	if e.config.Format == JSON {
		dst, err = appendJSONObject(dst, parser, fields)
		return dst, nil, err
	}
	if !e.columns.picks() {
		if shape, err = e.holdToFirstRow(root.kind() == '{', fields); err != nil {
			return nil, nil, err
		}
	}
	dst, err = e.appendTextRow(dst, parser, fields)
	return dst, shape, err
}

// rootOf checks what can be checked of a row's text without parsing it.
func rootOf(row Row) (value, error) {
	if row.Structured != nil {
		return structuredValue(row.Structured)
	}
	if err := SchemaRegistry(row.Bytes); err != nil {
		return value{}, err
	}
	if !utf8.Valid(row.Bytes) {
		return value{}, notUTF8(row.Bytes)
	}
	raw := bytes.TrimPrefix(row.Bytes, byteOrderMark)
	if nestsTooDeep(raw) {
		return value{}, errTooDeep
	}
	return value{raw: raw}, nil
}

// SchemaRegistry returns an error for a row that starts with a schema registry's
// header: a zero byte, and an ID of four bytes whose first is in practice zero too.
func SchemaRegistry(row []byte) *fault.Error {
	const headerBytes = 5
	switch {
	case len(row) <= headerBytes || row[0] != 0 || row[1] != 0:
		return nil
	case row[headerBytes] == '{' || row[headerBytes] == '[':
		return fault.New(fault.NotJSON, "the row is JSON behind a schema registry's header; drop the header with a first mapping of root = content().slice(5)")
	}
	return fault.New(fault.NotJSON, "the row starts with a schema registry's header, as Avro and Protobuf do; decode it with schema_registry_decode, in a custom build of Redpanda Connect")
}

// fieldsOf returns the fields that the message will have, in their order.
func (e *Encoder) fieldsOf(parser *parser, root value, row Row) ([]field, error) {
	if kind := root.kind(); kind != '{' && kind != '[' {
		if _, err := root.appendJSON(nil); err != nil {
			return nil, err
		}
		return nil, fault.New(fault.NotARow, "a row is a JSON object or array, and this is a single value; wrap it in an object with a mapping, or use format: raw")
	}
	fields, err := parser.split(root, row.Header)
	if err != nil {
		return nil, err
	}

	named := root.kind() == '{'
	if !named && !row.isFields && onlyObjects(fields) {
		return nil, fault.New(fault.NotARow, "an array of nothing but objects is a list of rows, not a row; read the file with the json_array scanner, or add an unarchive processor")
	}
	isCSV := named && orderByHeader(fields, row.Header)

	switch {
	case e.columns.picks():
		return e.columns.pick(parser, fields, named, isCSV)
	case !named && (e.config.Format == JSON || e.columns != nil):
		return nil, fault.New(fault.ColumnsUnknown, "the row is an array, so its fields have no names; set columns")
	case e.config.Format == Text && root.isUnordered() && !isCSV && len(fields) > 1:
		return nil, fault.New(fault.ColumnsUnknown, "the row is a structured map, which has no key order; set columns")
	}
	e.columns.assignTypes(fields)
	return fields, nil
}

func onlyObjects(fields []field) bool {
	for _, f := range fields {
		if f.kind() != '{' {
			return false
		}
	}
	return true
}
