package scan

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const fieldSplitArrays = "split_arrays"

// The engine's JSON scanners are replaced because they reject a byte order mark,
// take a cut-off array for a whole one, or round long integers and sort keys.
func jsonSpec(summary string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Summary(summary + " Key order and numbers stay as they are written.")
}

func jsonArraySpec() *service.ConfigSpec {
	return jsonSpec("Reads each element of a JSON array as a row.").Field(service.NewObjectField("").Default(map[string]any{}))
}

func jsonDocumentsSpec() *service.ConfigSpec {
	return jsonSpec("Reads each of a series of JSON documents as a row.").
		Field(service.NewBoolField(fieldSplitArrays).Description("Whether a document that is an array is a list of rows.").Default(false))
}

func parseJSONArray(*options.Reader) creator {
	return jsonReader{splitsArrays: true, needsArray: true}.creator()
}

func parseJSONDocuments(r *options.Reader) creator {
	return jsonReader{splitsArrays: r.Get(r.FieldBool, fieldSplitArrays)}.creator()
}

type jsonReader struct {
	splitsArrays, needsArray bool
	budget                   rowBudget
	decoder                  *jsontext.Decoder
}

func (r jsonReader) creator() creator {
	return creator{open: func(text io.Reader) nextFunc {
		own := r
		own.budget.Reader = text
		// Such rows are for the output to judge, one at a time.
		own.decoder = jsontext.NewDecoder(&own.budget, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		return own.next
	}}
}

// isAtBracket reports whether the next token opens or closes a list of rows, or has to.
func (r *jsonReader) isAtBracket() bool {
	if r.decoder.StackDepth() > 0 {
		return r.decoder.PeekKind() == ']'
	}
	return r.needsArray || r.splitsArrays && r.decoder.PeekKind() == '['
}

func (r *jsonReader) next() (*service.Message, error) {
	r.budget.renew()
	for r.isAtBracket() {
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
	case strings.Contains(syntax.Err.Error(), "character 'N'"), strings.Contains(syntax.Err.Error(), "character 'I'"):
		return fmt.Errorf("it stops being JSON at byte %d, which looks like NaN or Infinity; export such values as null", syntax.ByteOffset)
	}
	return fmt.Errorf("it stops being JSON, or nests too deep, at byte %d; mend it there", syntax.ByteOffset)
}
