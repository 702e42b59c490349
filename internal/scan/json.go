package scan

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// The engine's JSON scanners are replaced because they reject a byte order mark,
// take a cut-off array for a whole one, or round long integers and sort keys.
func jsonSpec(summary string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary(summary + " Key order and numbers stay as they are written.").
		Field(service.NewObjectField("").Default(map[string]any{}))
}

func jsonOpener(inArrays bool) func(*service.ParsedConfig) (openFunc, error) {
	return func(*service.ParsedConfig) (openFunc, error) {
		return func(text io.Reader) nextFunc {
			r := &jsonReader{budget: rowBudget{Reader: text}, inArrays: inArrays}
			// Such rows are for the output to judge, one at a time.
			r.decoder = jsontext.NewDecoder(&r.budget, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			return r.next
		}, nil
	}
}

type jsonReader struct {
	budget   rowBudget
	decoder  *jsontext.Decoder
	inArrays bool
}

func (r *jsonReader) next() (*service.Message, error) {
	r.budget.renew()
	for r.inArrays && (r.decoder.StackDepth() == 0 || r.decoder.PeekKind() == ']') {
		bracket, err := r.decoder.ReadToken()
		if err != nil {
			return nil, describeJSON(err)
		}
		if kind := bracket.Kind(); kind != '[' && kind != ']' {
			return nil, errors.New("it is not a JSON array; use the lines or json_documents scanner")
		}
	}
	value, err := r.decoder.ReadValue()
	if err != nil {
		return nil, describeJSON(err)
	}
	value = value.Clone()
	if bytes.IndexByte(value, '\n') >= 0 {
		_ = value.Compact() // It has just been read as valid.
	}
	return service.NewMessage(value), nil
}

// describeJSON leaves out the library's text, which quotes the file.
func describeJSON(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errRowTooLong):
		return errRowTooLong
	case !isSyntax:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("its JSON is cut short; copy the file again")
	}
	return fmt.Errorf("it stops being JSON, or nests too deep, at byte %d; mend it there", syntax.ByteOffset)
}
