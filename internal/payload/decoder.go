package payload

import (
	"bytes"
	"encoding/base64"
	"errors"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Decoder undoes an Encoder. It is safe for concurrent use.
type Decoder struct {
	config Config
	// json gives the fields their names and types, just as it would on the way out.
	json *Encoder
}

// NewDecoder fails with the name of the field that is wrong.
func NewDecoder(config Config, notes Notes) (*Decoder, error) {
	if config.Format == Text && len(config.Columns) == 0 && len(config.ColumnTypes) > 0 {
		return nil, errors.New("columns: is required with column_types, since a text row does not name its fields")
	}
	json, err := NewEncoder(config, notes)
	if err != nil {
		return nil, err
	}
	json.config.Format = JSON
	if json.columns != nil {
		for _, c := range json.columns.columns {
			c.empty.as.prepareToReadBack()
		}
	}
	return &Decoder{config: config, json: json}, nil
}

func (t *columnType) prepareToReadBack() {
	if t == nil {
		return
	}
	t.readsBack = true
	t.element.prepareToReadBack()
	for _, member := range t.members {
		member.as.prepareToReadBack()
	}
}

// Row returns a text's row: the text itself for raw, and otherwise JSON. For
// format json the text must be valid JSON. The row may share memory with the text.
func (d *Decoder) Row(text []byte) (_ []byte, err error) {
	if d.config.Format == Text {
		if text, err = d.textAsArray(text); err != nil {
			return nil, err
		}
	}
	if d.json.columns == nil {
		return text, nil
	}
	return d.json.formatJSON(text)
}

// formatJSON takes an array of objects too, since here it is known to be a row's fields.
func (e *Encoder) formatJSON(text []byte) ([]byte, error) {
	formatted, err := e.format(Row{Bytes: text, isFields: true})
	return formatted.Text, err
}

// textAsArray writes each field as a JSON string, or as an array or object of them if its type is nested.
func (d *Decoder) textAsArray(text []byte) ([]byte, error) {
	array := append(make([]byte, 0, len(text)+len(text)/4+16), '[')
	for i, more := 0, true; more; i++ {
		var cell []byte
		var err error
		if cell, text, more, err = d.cutField(text); err != nil {
			return nil, err
		}
		var as *columnType
		if columns := d.json.columns; columns != nil && i < len(columns.columns) {
			as = columns.columns[i].empty.as
		}
		if array, err = appendTextAsJSON(appendComma(array, i), cell, as, firstSeparator); err != nil {
			return nil, err
		}
	}
	return append(array, ']'), nil
}

func (d *Decoder) cutField(text []byte) (cell, rest []byte, more bool, _ error) {
	delimiter, quote := []byte(d.config.Delimiter), []byte(`"`)
	rest, isQuoted := bytes.CutPrefix(text, quote)
	if !isQuoted || !d.config.Quote {
		cell, rest, more = bytes.Cut(text, delimiter)
		return cell, rest, more, nil
	}
	for {
		piece, after, isClosed := bytes.Cut(rest, quote)
		cell = append(cell, piece...)
		var isDoubled bool
		if rest, isDoubled = bytes.CutPrefix(after, quote); isDoubled {
			cell = append(cell, '"')
			continue
		}
		if rest, more = bytes.CutPrefix(rest, delimiter); isClosed && (more || len(rest) == 0) {
			return cell, rest, more, nil
		}
		return nil, nil, false, fault.New(fault.BadValue, "a field starts with a quote that does not close at its end; set text_quoting: none if the sender never quotes")
	}
}

// appendTextAsJSON undoes appendTextValue.
func appendTextAsJSON(dst, text []byte, as *columnType, separator byte) (_ []byte, err error) {
	switch {
	case as != nil && as.kind == kindBytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"'), nil
	case as == nil || !as.isNested() || len(text) == 0:
		return appendQuoted(dst, text)
	}

	brackets := "[]"
	if as.kind == kindMap {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, member := range bytes.Split(text, []byte{separator}) {
		dst = appendComma(dst, i)
		memberType := as.element
		if i < len(as.members) {
			memberType = as.members[i].as
		}
		if as.kind == kindMap {
			var key []byte
			key, member, _ = bytes.Cut(member, []byte{separator + 1})
			if dst, err = appendQuoted(dst, key); err != nil {
				return nil, err
			}
			dst = append(dst, ':')
		}
		if dst, err = appendTextAsJSON(dst, member, memberType, separator+1); err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), nil
}
