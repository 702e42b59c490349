package scan

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode"
)

// record is one row of a CSV file. Its slices last until the next is read.
type record struct {
	// cells is nil if misquoted is not.
	cells     []string
	misquoted error
	// text is the record as the file has it, without its line end. It starts on line.
	text []byte
	line int
}

func (r record) lastLine() int { return r.line + bytes.Count(r.text, []byte("\n")) }

// dialect is how a file's text is cut into records.
type dialect struct {
	delimiter rune
	// isSpaced means that a space follows each delimiter.
	isUnquoted, isLazy, isSpaced bool
}

// records returns a function that gives each record that is not an empty line, and then io.EOF.
func (d dialect) records(text io.Reader) func() (record, error) {
	if d.isUnquoted {
		return d.splitLines(bufio.NewReaderSize(text, readSize))
	}
	// taken holds the text that the parser has read, and not yet returned as a record.
	var taken bytes.Buffer
	parser := d.newParser(io.TeeReader(text, &taken))
	return func() (r record, err error) {
		start := parser.InputOffset()
		r.cells, err = parser.Read()
		r.text = bytes.Trim(taken.Next(int(parser.InputOffset()-start)), "\r\n")
		if misquoted, ok := errors.AsType[*csv.ParseError](err); ok {
			return record{misquoted: misquoted.Err, text: r.text, line: misquoted.StartLine}, nil
		} else if err != nil {
			return record{}, err
		}
		r.line, _ = parser.FieldPos(0)
		// Lazy quotes let one stray quote swallow the lines after it, so a record of several must also parse strictly.
		if d.isLazy && r.lastLine() > r.line {
			strict := d
			strict.isLazy = false
			if _, err := strict.newParser(bytes.NewReader(r.text)).Read(); err != nil {
				r.cells, r.misquoted = nil, csv.ErrQuote
			}
		}
		if !parser.TrimLeadingSpace {
			d.dropSpaces(r.cells)
		}
		return r, nil
	}
}

func (d dialect) newParser(text io.Reader) *csv.Reader {
	parser := csv.NewReader(text)
	parser.Comma, parser.LazyQuotes, parser.FieldsPerRecord, parser.ReuseRecord = d.delimiter, d.isLazy, -1, true
	// This lets a quote follow the space. It would also swallow a delimiter that is white space.
	parser.TrimLeadingSpace = d.isSpaced && !unicode.IsSpace(d.delimiter)
	return parser
}

func (d dialect) splitLines(text *bufio.Reader) func() (record, error) {
	line := 0
	return func() (record, error) {
		for {
			content, err := text.ReadBytes('\n')
			if err != nil && (err != io.EOF || len(content) == 0) { // A wrapped EOF is a file that is cut short
				return record{}, err
			}
			line++
			content = bytes.TrimSuffix(bytes.TrimSuffix(content, []byte("\n")), []byte("\r"))
			if len(content) > 0 {
				cells := strings.Split(string(content), string(d.delimiter))
				d.dropSpaces(cells)
				return record{cells: cells, text: content, line: line}, nil
			}
		}
	}
}

func (d dialect) dropSpaces(cells []string) {
	for i := 1; d.isSpaced && i < len(cells); i++ {
		cells[i] = strings.TrimPrefix(cells[i], " ")
	}
}
