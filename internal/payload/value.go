package payload

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"regexp"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// maxDepth is the deepest nesting that a row may have.
const maxDepth = 1000

var (
	errTooDeep = fault.New(fault.TooDeep, "the row nests deeper than %d levels; flatten it, or use format: raw", maxDepth)

	// asItCame keeps a row's strings and keys exactly. UTF-8 is checked for the
	// whole row beforehand, so what this lets through is an escaped lone surrogate.
	asItCame = []jsontext.Options{
		jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.PreserveRawStrings(true),
	}

	null = value{raw: []byte("null")}
)

// value is a JSON value from either kind of row. A scalar always has its JSON
// text; a structured map or slice has only its native form.
type value struct {
	raw    jsontext.Value
	native any
}

// field is a value with its place in a row or in another value.
type field struct {
	value
	name []byte
	// quotedName is the name as JSON, if the row gave it so.
	quotedName []byte
	// as is nil for a value that is written as it came.
	as *columnType
}

func (v value) kind() jsontext.Kind {
	switch v.native.(type) {
	case map[string]any:
		return '{'
	case []any:
		return '['
	}
	return v.raw.Kind()
}

func (v value) isUnordered() bool {
	_, isMap := v.native.(map[string]any)
	return isMap
}

// appendJSON appends the value in compact form.
func (v value) appendJSON(dst []byte) ([]byte, error) {
	if v.raw == nil {
		return appendStructured(dst, v.native, 0)
	}
	dst, err := jsontext.AppendFormat(dst, v.raw, asItCame...)
	if err != nil {
		return nil, notJSON(v.raw, err)
	}
	return dst, nil
}

// text returns what a scalar says: a string's characters, or a literal's spelling.
func (v value) text() ([]byte, error) {
	if v.kind() != '"' {
		return v.raw, nil
	}
	if bytes.IndexByte(v.raw, '\\') < 0 {
		return v.raw[1 : len(v.raw)-1], nil
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(v.raw)), v.raw)
	if err != nil {
		return nil, errHalfSurrogate
	}
	return text, nil
}

// notFinite is how Python writes such numbers. It starts a byte before the error, which may be past a sign.
var notFinite = regexp.MustCompile(`^.?-?(NaN|Infinity)`)

// notJSON gives the place of a syntax error, never the text that stands there.
func notJSON(raw []byte, err error) error {
	var at int64
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at = syntax.ByteOffset
	}
	switch {
	case notFinite.Match(raw[max(0, min(int(at), len(raw))-1):]):
		return fault.New(fault.NotJSON, "the row holds NaN or Infinity at byte %d, which JSON does not allow; export such values as null", at)
	case bytes.IndexByte(raw, 0) >= 0:
		return fault.New(fault.NotJSON, "the row holds a zero byte, as binary or UTF-16 with no byte order mark does; set the scanner's encoding, as in encoding: utf-16le, or use format: raw with base64")
	case bytes.IndexByte(bytes.TrimSpace(raw), '\r') >= 0 && bytes.Count(bytes.TrimSpace(raw), []byte("\n")) == 0:
		return fault.New(fault.NotJSON, "the row stops being JSON at byte %d, and holds a bare CR; if those are the file's line ends, save it with LF or CRLF", at)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.New(fault.NotJSON, "the JSON is cut short after %d bytes; if one document spans several lines, read it with the json_array or json_documents scanner", len(raw))
	}
	return fault.New(fault.NotJSON, "the row stops being JSON at byte %d; mend it, read CSV with the csv input, or send plain text with format: raw", at)
}

func nestsTooDeep(raw []byte) bool {
	// Counting is far quicker than parsing, and clears nearly every row.
	if len(raw) <= maxDepth || bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= maxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), asItCame...)
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
