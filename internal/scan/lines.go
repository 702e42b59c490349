package scan

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"
	"math"
	"regexp"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	fieldCustomDelimiter = "custom_delimiter"
	fieldMaxBufferSize   = "max_buffer_size"
	fieldOmitEmpty       = "omit_empty"
)

func linesSpec() *service.ConfigSpec {
	spec := service.NewConfigSpec().Stable().
		Summary("Reads each line as a row. Lines end in LF or CRLF, and a byte order mark selects UTF-8 or UTF-16.").
		Fields(
			service.NewStringField(fieldCustomDelimiter).Description("What ends a row, in place of a line end.").Optional(),
			service.NewIntField(fieldMaxBufferSize).Description("The longest line, in bytes. A longer one is rejected, and the next is read.").Default(maxRowBytes),
			service.NewBoolField(fieldOmitEmpty).Description("Whether to leave out empty lines. The file and stdin inputs skip them in any case.").Default(false),
			encodingField(),
		)
	return options.Linted(spec, "lint_lines_scanner", parseLines, nil)
}

func parseLines(r *options.Reader) creator {
	delimiter, omitEmpty := r.Optional(fieldCustomDelimiter), r.Get(r.FieldBool, fieldOmitEmpty)
	limit, named := r.Positive(fieldMaxBufferSize, math.MaxInt), parseEncoding(r)
	return creator{encoding: named, open: func(text io.Reader) nextFunc {
		lines := newLineReader(text, delimiter, limit)
		lines.omitEmpty, lines.isTranscoded = omitEmpty, named != nil
		return lines.next
	}}
}

type lineReader struct {
	scanner   *bufio.Scanner
	delimiter []byte
	// plain is true when rows end at line ends, and not at a custom delimiter.
	plain                   bool
	limit                   int
	omitEmpty, isTranscoded bool

	line     int
	sawARow  bool
	searched int
	// skipping is true inside a line that was refused as too long.
	skipping bool
}

func newLineReader(text io.Reader, delimiter string, limit int) *lineReader {
	r := &lineReader{scanner: bufio.NewScanner(text), delimiter: []byte(cmp.Or(delimiter, "\n")), plain: delimiter == "", limit: limit}
	r.scanner.Buffer(make([]byte, readSize), max(limit, limit+readSize+len(delimiter)))
	r.scanner.Split(r.split)
	return r
}

func (r *lineReader) next() (*service.Message, error) {
	for r.scanner.Scan() {
		r.line++
		line := r.scanner.Bytes()
		if r.plain {
			line = bytes.TrimSuffix(line, []byte("\r"))
		}

		var message *service.Message
		switch {
		case len(line) > r.limit:
			message = faultyRow(nil, fault.New(fault.TooLarge,
				"the line is longer than %d bytes; if it is one JSON array, use the json_array scanner", r.limit))
		case len(line) == 0 && r.omitEmpty:
			continue
		case r.plain && !r.sawARow && startsDocument(line):
			return nil, errors.New(`it is one JSON document over many lines, not a row on each line; use the json_array or json_documents scanner, or custom_delimiter: "\n" to send its lines`)
		case r.isTranscoded && bytes.ContainsRune(line, utf8.RuneError):
			message = faultyRow(bytes.Clone(line), errNotInEncoding)
		default:
			message = service.NewMessage(bytes.Clone(line))
		}
		r.sawARow = r.sawARow || len(bytes.TrimSpace(line)) > 0
		message.MetaSetMut(metaLine, r.line)
		return message, nil
	}
	return nil, cmp.Or(r.scanner.Err(), io.EOF)
}

// split yields the start of an overlong line as its token, and drops the rest.
func (r *lineReader) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	// Searching from the start each time would take quadratic time on a long line.
	if at := bytes.Index(data[r.searched:], r.delimiter); at >= 0 {
		end := r.searched + at
		advance, r.searched = end+len(r.delimiter), 0
		if !r.skipping {
			return advance, data[:end], nil
		}
		r.skipping = false
		more, token, err := r.split(data[advance:], atEOF)
		return advance + more, token, err
	}

	// All but the bytes that may start a delimiter.
	settled := max(0, len(data)-len(r.delimiter)+1)
	overlong := settled > r.limit+len("\r")
	// A failed read also sets atEOF, and what it leaves is only part of a line.
	isLast := atEOF && len(data) > 0 && r.scanner.Err() == nil
	switch {
	case r.skipping:
		return settled, nil, nil
	case !overlong && !isLast:
		r.searched = settled
		return 0, nil, nil
	case r.plain && !r.sawARow && bytes.IndexByte(bytes.TrimSpace(data), '\r') >= 0:
		return 0, nil, errBareCR
	case overlong:
		r.searched, r.skipping = 0, true
		return settled, data[:settled], nil
	}
	r.searched = 0
	return len(data), data, nil
}

// documentOpening is a line that opens a list or an object and leaves it for
// later lines to fill. A row that was merely cut short rarely ends like this.
var documentOpening = regexp.MustCompile(`^\s*([\[{]|[\[{].*[\[{]|\[.*[,}])\s*$`)

func startsDocument(line []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(line)).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF) && documentOpening.Match(line)
}
