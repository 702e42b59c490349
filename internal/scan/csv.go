package scan

import (
	"bytes"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const backslashCure = "the file has backslash escapes, which CSV does not have; export it with quotes doubled, as MySQL does with ESCAPED BY '\"' and Spark with the option escape"

// What sqlcmd and psql put below the header, and below the last row.
var (
	ruleLine  = regexp.MustCompile(`^[-+:|,;\s]*--[-+:|,;\s]*$`)
	countLine = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)
)

// csvReader writes each record as JSON text. Unlike a map, that keeps the
// header's order on the way to any output, a dead-letter file included.
type csvReader struct {
	csvOptions
	budget rowBudget
	// read is nil until start has settled the rest.
	read    func() (record, error)
	dialect dialect
	// isPadded means that a space stands before each delimiter as well.
	isPadded bool
	header   csvHeader
	rows     int
}

func (r *csvReader) next() (*service.Message, error) {
	if r.read == nil {
		if err := r.start(); err != nil {
			return nil, err
		}
	}
	r.budget.renew()
	next, err := r.read()
	if err != nil {
		return nil, err
	}
	if next.misquoted == nil && filled(next.cells) == 0 {
		blank := service.NewMessage(nil)
		blank.MetaSetMut(metaLine, next.line)
		return blank, nil
	}

	var message *service.Message
	switch flaw := r.judge(next); {
	case flaw == nil:
		message = r.row(next)
	case r.rows == 0 && len(next.cells) <= r.header.width && r.header.filledWithoutName(next.cells) > 0 && r.hasHeader:
		return nil, errors.New(flaw.Detail)
	case next.misquoted != nil && r.passOnError:
		// Not empty, so that the output rejects it unless a processor deals with it.
		message = service.NewMessage([]byte("{}"))
		message.SetError(errors.New(flaw.Error()))
	default:
		// Kept as CSV. A mapping that expects an object then fails on it, and leaves it whole for a dead letter.
		message = faultyRow(bytes.Clone(next.text), flaw)
	}
	message.MetaSetMut(metaLine, next.line)
	message.MetaSetMut(metaCSVRow, r.rows)
	r.rows++
	return message, nil
}

// judge returns nil for a record that is a proper row.
func (r *csvReader) judge(next record) *fault.Error {
	h, count := &r.header, len(next.cells)
	switch {
	case next.misquoted != nil:
		return fault.New(fault.BadValue, "a quote is out of place or never closed%s; %s", span(next), r.quoteCure(next))
	case r.joinsWholeLines(next):
		return fault.New(fault.BadValue, "a quote joins lines that each look like a row%s; set %s: none if quotes are text in this file, or %[2]s: rfc4180 if this is one row", span(next), fieldQuoting)
	case r.rows == 0 && r.hasHeader && ruleLine.Match(next.text):
		return fault.New(fault.NotARow, "this line of dashes is no row; delete it, or set %s: %d with %s: false and %s", fieldSkipRows, next.line, fieldParseHeaderRow, fieldColumnNames)
	case count == 1 && countLine.Match(next.text):
		return fault.New(fault.NotARow, "this count of rows is no row; delete it, or export with SET NOCOUNT ON in sqlcmd, or --csv in psql")
	case h.width > 0 && (count > h.width || count < h.least && !r.padShortRows):
		return r.ragged(next)
	case h.filledWithoutName(next.cells) > 0:
		return fault.New(fault.ColumnsDiffer, "column %d has a value, but no name; name it in the header or in %s, or delete the column", h.filledWithoutName(next.cells), fieldColumnNames)
	case !utf8.Valid(next.text):
		column := slices.IndexFunc(next.cells, func(cell string) bool { return !utf8.ValidString(cell) })
		return fault.New(fault.InvalidUTF8, "column %d is not UTF-8; %s", column+1, encodingCure)
	case r.isTranscoded && bytes.ContainsRune(next.text, utf8.RuneError):
		return errNotInEncoding
	}
	return nil
}

func span(r record) string {
	if r.lastLine() == r.line {
		return ""
	}
	return fmt.Sprintf(", and all from here to line %d was taken for this one row", r.lastLine())
}

func (r *csvReader) quoteCure(misquoted record) string {
	switch {
	case bytes.Contains(misquoted.text, []byte(`\"`)):
		return backslashCure
	case r.dialect.delimiter != ',' && r.dialect.delimiter != ';':
		return "set " + fieldQuoting + ": none if quotes are text in this file, or else double those inside a quoted cell"
	case errors.Is(misquoted.misquoted, csv.ErrBareQuote):
		return "set " + fieldLazyQuotes + ": true, or put the cell in quotes and double those inside it"
	}
	return "double each quote inside a quoted cell, or set " + fieldQuoting + ": none if quotes are text in this file"
}

// joinsWholeLines is for tab-separated files, most of which are written with no quoting at all.
// A real cell of several lines shares one row's tabs between its first line and its last.
func (r *csvReader) joinsWholeLines(next record) bool {
	if r.quoting != "" || r.dialect.delimiter != '\t' || r.header.least < 2 {
		return false
	}
	first, rest, isSeveral := bytes.Cut(next.text, []byte("\n"))
	last := rest[bytes.LastIndexByte(rest, '\n')+1:]
	return isSeveral && min(bytes.Count(first, []byte("\t")), bytes.Count(last, []byte("\t"))) >= r.header.least-1
}

func cells(count int) string { return english.Plural(count, "cell", "") }

func (r *csvReader) ragged(next record) *fault.Error {
	model, cure := "the other rows have", "put quotes around a value that holds the separator, or remove a separator at the end"
	switch {
	case len(r.columnNames) > 0:
		model = fieldColumnNames + " has"
	case r.hasHeader:
		model = "the header has"
	}
	switch {
	case bytes.Contains(next.text, []byte(`\`+string(r.dialect.delimiter))) && len(next.cells) > r.header.width, bytes.HasSuffix(next.text, []byte(`\`)):
		cure = backslashCure
	case len(next.cells) < r.header.least:
		cure = "add the missing ones, or set " + fieldPadShortRows + ": true"
	}
	return fault.New(fault.ColumnsDiffer, "the row has %s, but %s %d; %s", cells(len(next.cells)), model, r.header.least, cure)
}

func (r *csvReader) row(next record) *service.Message {
	h, values := &r.header, next.cells
	if h.width == 0 {
		h.least, h.width = len(values), len(values)
	}
	isPadded := r.isPadded && !slices.ContainsFunc(values[:len(values)-1], func(cell string) bool { return cell != "" && !strings.HasSuffix(cell, " ") })
	for len(values) < h.least {
		values = append(values, "")
	}

	brackets := "{}"
	if h.names == nil {
		brackets = "[]"
	}
	text := append(make([]byte, 0, h.keyBytes+len(next.text)+3*len(values)+2), brackets[0])
	for i, cell := range values {
		if h.names != nil && h.key(i) == nil {
			continue
		}
		if isPadded {
			cell = strings.TrimRight(cell, " ")
		}
		text = append(text, h.key(i)...)
		if slices.Contains(r.nullValues, cell) {
			text = append(text, "null,"...)
		} else {
			text = append(appendString(text, cell), ',')
		}
	}
	text[len(text)-1] = brackets[1]

	message := service.NewMessage(text)
	if h.names != nil {
		message.MetaSetMut(metaHeader, h.names)
	}
	return message
}

// filled counts the cells that are not blank.
func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// appendString takes text that is known to be UTF-8.
func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}
