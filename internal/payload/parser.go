package payload

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"slices"
	"sync"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// parser splits values into fields. It is pooled, and the fields that it
// returns last until release.
type parser struct {
	decoder jsontext.Decoder
	source  bytes.Buffer
	fields  []field
	// text is where a row is written before its size is known.
	text []byte
}

const (
	// maxFields bounds a row's memory, since a field takes fifty times its shortest text.
	maxFields = 1 << 18
	// These keep one huge row from pinning its memory in the pool.
	maxPooledFields, maxPooledText = 1 << 14, 128 << 10
)

var parsers = sync.Pool{New: func() any { return new(parser) }}

func newParser() *parser { return parsers.Get().(*parser) }

func (p *parser) release() {
	if cap(p.fields) <= maxPooledFields && cap(p.text) <= maxPooledText {
		clear(p.fields)
		p.fields = p.fields[:0]
		parsers.Put(p)
	}
}

// allocate returns n empty fields.
func (p *parser) allocate(n int) []field {
	start := len(p.fields)
	p.fields = slices.Grow(p.fields, n)[:start+n]
	return p.fields[start:]
}

// split returns the members of an object or the elements of an array. The
// header, if any, only spares a structured map the sorting of its keys.
func (p *parser) split(v value, header []any) ([]field, error) {
	if v.raw == nil {
		return p.splitStructured(v.native, header)
	}
	start := len(p.fields)
	if err := p.splitJSON(v.raw); err != nil {
		return nil, err
	}
	return p.fields[start:], nil
}

func (p *parser) splitJSON(raw []byte) error {
	p.source = *bytes.NewBuffer(raw)
	p.decoder.Reset(&p.source, asItCame...)
	opening, err := p.decoder.ReadToken()
	if err != nil {
		return notJSON(raw, err)
	}
	named := opening.Kind() == '{'

	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		if len(p.fields) >= maxFields {
			return fault.New(fault.TooLarge, "the row has more than %d values; split it", maxFields)
		}
		var member field
		if named {
			if member.quotedName, err = p.next(raw); err != nil {
				return err
			}
			if member.name, err = (value{raw: member.quotedName}).text(); err != nil {
				return err
			}
		}
		if member.raw, err = p.next(raw); err != nil {
			return err
		}
		p.fields = append(p.fields, member)
	}

	if _, err := p.decoder.ReadToken(); err != nil {
		return notJSON(raw, err)
	}
	end := p.decoder.InputOffset()
	if _, err := p.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut-off value
		return notJSON(raw, &jsontext.SyntacticError{ByteOffset: end})
	}
	return nil
}

// next returns a slice of raw, since the decoder's own lasts for one call only.
func (p *parser) next(raw []byte) ([]byte, error) {
	read, err := p.decoder.ReadValue()
	if err != nil {
		return nil, notJSON(raw, err)
	}
	end := int(p.decoder.InputOffset())
	return raw[end-len(read) : end], nil
}
