// Package letter writes and reads a dead letter: one line of JSON that holds a
// rejected row, its metadata and the reason. It does no I/O.
package letter

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Letter is a row that was rejected.
type Letter struct {
	// Code is the stable word for the fault, and Error the whole reason.
	Code, Error string
	Metadata    map[string]any
	Row         []byte
}

// Append adds the letter to dst as one line of JSON, with no line end.
func (l Letter) Append(dst []byte) []byte {
	dst = appendString(append(dst, `{"code":`...), l.Code)
	dst = appendString(append(dst, `,"error":`...), l.Error)
	dst, types := appendMap(append(dst, `,"metadata":`...), l.Metadata)
	if types != nil {
		dst, _ = appendValue(append(dst, `,"metadata_types":`...), types)
	}
	if utf8.Valid(l.Row) {
		dst = appendString(append(dst, `,"row":`...), l.Row)
	} else {
		dst = appendBase64(append(dst, `,"row_base64":`...), l.Row)
	}
	return append(dst, '}')
}

// members is a line's JSON object.
type members struct {
	Code          string         `json:"code"`
	Error         *string        `json:"error"`
	Metadata      jsontext.Value `json:"metadata"`
	MetadataTypes any            `json:"metadata_types"`
	Row           *string        `json:"row"`
	RowBase64     *[]byte        `json:"row_base64"`

	// A letter that a fallback's mapping wrote has these in place of metadata.
	Path      jsontext.Value `json:"path"`
	Line      jsontext.Value `json:"line"`
	Topic     jsontext.Value `json:"topic"`
	Partition jsontext.Value `json:"partition"`
	Offset    jsontext.Value `json:"offset"`
}

// Parse reads one letter. Its errors never quote the line, and its result shares no memory with it.
func Parse(line []byte) (Letter, error) {
	var m members
	err := json.Unmarshal(line, &m)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Letter{}, errors.New("it is cut short, as by a full disk or a kill")
	case err != nil:
		return Letter{}, errors.New("it is not a JSON object with a letter's fields")
	case m.Error == nil || (m.Row == nil) == (m.RowBase64 == nil):
		return Letter{}, errors.New("it must have error, and either row or row_base64")
	}

	l := Letter{Code: m.Code, Error: *m.Error}
	if l.Code == "" {
		l.Code, _, _ = strings.Cut(l.Error, ": ")
	}
	if m.Row != nil {
		l.Row = []byte(*m.Row)
	} else {
		l.Row = *m.RowBase64
	}
	l.Metadata, err = m.metadata()
	if err != nil {
		return Letter{}, errors.New("its metadata is not an object that agrees with metadata_types")
	}
	return l, nil
}

func (m *members) metadata() (map[string]any, error) {
	if m.Metadata != nil {
		return readMap(jsontext.NewDecoder(bytes.NewBuffer(m.Metadata)), m.MetadataTypes)
	}
	metadata := map[string]any{}
	for key, text := range map[string]jsontext.Value{
		"path": m.Path, "line": m.Line, "kafka_topic": m.Topic, "kafka_partition": m.Partition, "kafka_offset": m.Offset,
	} {
		if text == nil || text.Kind() == 'n' {
			continue
		}
		value, err := readValue(jsontext.NewDecoder(bytes.NewBuffer(text)), nil)
		if err != nil {
			return nil, err
		}
		metadata[key] = value
	}
	return metadata, nil
}

// opening is how a letter starts, as Append or a fallback's mapping writes it.
// Append lets it appear nowhere else in a line.
var opening = regexp.MustCompile(`\{"(code|error)":"`)

// Cut splits a line before the second letter that starts in it. A write that was
// cut short leaves no line end, so the next letter follows its fragment directly.
func Cut(line []byte) (first, rest []byte) {
	if len(line) == 0 {
		return nil, nil
	}
	at := opening.FindIndex(line[1:])
	if at == nil {
		return line, nil
	}
	return line[:at[0]+1], line[at[0]+1:]
}

// appendString writes U+FFFD for bytes that are not UTF-8, which only a reason can have.
func appendString[Text string | []byte](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
