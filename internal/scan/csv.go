package scan

import (
	"bytes"
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	fieldDelimiter       = "delimiter"
	fieldParseHeaderRow  = "parse_header_row"
	fieldLazyQuotes      = "lazy_quotes"
	fieldPadShortRows    = "pad_short_rows"
	fieldContinueOnError = "continue_on_error"
)

// csvFields takes the delimiter's field name, in which the input and the scanner differ.
func csvFields(delimiterField string) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(delimiterField).Description("The character between cells. By default a comma, a semicolon or a tab, as the header line shows.").Optional(),
		service.NewBoolField(fieldParseHeaderRow).Description("Whether the first row names the columns. If not, each row is an array.").Default(true),
		service.NewBoolField(fieldLazyQuotes).Description("Whether a stray quote in a cell is taken as text, as long as it joins no lines.").Default(false),
		service.NewBoolField(fieldPadShortRows).Description("Whether a row that lacks its last cells has them read as empty. If not, it is rejected.").Default(false),
	}
}

func csvScannerSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Reads each record of a CSV file as a row, with the metadata `header`, `line` and `csv_row`.").
		Fields(csvFields(fieldCustomDelimiter)...).
		Field(service.NewBoolField(fieldContinueOnError).
			Description("Whether a record that cannot be parsed goes to the processors as `{}` with an error. If not, it is reported. Reading goes on in both cases.").
			Default(false))
}

type csvOptions struct {
	// delimiter is 0 when the file decides.
	delimiter                                        rune
	delimiterField                                   string
	hasHeader, lazyQuotes, padShortRows, passOnError bool
}

func parseCSV(parsed *service.ParsedConfig, delimiterField string) (openFunc, error) {
	options := csvOptions{delimiterField: delimiterField}
	if text, _ := parsed.FieldString(delimiterField); text != "" {
		if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
			return nil, fmt.Errorf(`%s: must be one character, and no quote or line end; write a tab as "\t", in double quotes`, delimiterField)
		}
		options.delimiter, _ = utf8.DecodeRuneInString(text)
	}
	var errs [3]error
	options.hasHeader, errs[0] = parsed.FieldBool(fieldParseHeaderRow)
	options.lazyQuotes, errs[1] = parsed.FieldBool(fieldLazyQuotes)
	options.padShortRows, errs[2] = parsed.FieldBool(fieldPadShortRows)
	options.passOnError, _ = parsed.FieldBool(fieldContinueOnError)
	return options.open, errors.Join(errs[:]...)
}

func (o csvOptions) open(text io.Reader) nextFunc {
	return (&csvReader{csvOptions: o, budget: rowBudget{Reader: text}}).next
}

// csvReader writes each record as JSON text. Unlike a map, that keeps the
// header's order on the way to any output, a dead-letter file included.
type csvReader struct {
	csvOptions
	budget  rowBudget
	records *csv.Reader
	// unparsed holds, with lazy quotes, the text that records has taken and not yet returned.
	unparsed bytes.Buffer
	header   csvHeader
	rows     int
}

func (r *csvReader) next() (*service.Message, error) {
	if r.records == nil {
		if err := r.start(); err != nil {
			return nil, err
		}
	}
	r.budget.renew()
	cells, err := r.read()

	var message *service.Message
	var line int
	if unparsed, ok := errors.AsType[*csv.ParseError](err); ok {
		message, line = r.unparsedRow(unparsed), unparsed.StartLine
	} else if err != nil {
		return nil, err
	} else {
		line, _ = r.records.FieldPos(0)
		if filled(cells) == 0 {
			return service.NewMessage(nil), nil
		}
		if message, err = r.row(cells); err != nil {
			return nil, err
		}
	}
	message.MetaSetMut(metaLine, line)
	message.MetaSetMut(metaCSVRow, r.rows)
	r.rows++
	return message, nil
}

// read returns the next record. Lazy quotes let one stray quote swallow the
// lines after it, so a record that holds a line end must also parse strictly.
func (r *csvReader) read() ([]string, error) {
	start := r.records.InputOffset()
	cells, err := r.records.Read()
	if !r.lazyQuotes || err != nil {
		return cells, err
	}
	text := r.unparsed.Next(int(r.records.InputOffset() - start))
	if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		if _, err := newRecords(bytes.NewReader(text), r.records.Comma, false).Read(); err != nil {
			line, _ := r.records.FieldPos(0)
			return nil, &csv.ParseError{StartLine: line, Line: line + bytes.Count(bytes.TrimSpace(text), []byte("\n")), Err: csv.ErrQuote}
		}
	}
	return cells, nil
}

func (r *csvReader) unparsedRow(unparsed *csv.ParseError) *service.Message {
	span, cure := "", "put the cell in quotes, and double those inside it"
	if unparsed.Line > unparsed.StartLine {
		span = fmt.Sprintf(", and all from here to line %d was taken for this one row", unparsed.Line)
	}
	if errors.Is(unparsed, csv.ErrBareQuote) {
		cure += "; or set " + fieldLazyQuotes
	}
	err := fault.New(fault.BadValue, "a quote is out of place or never closed%s; %s", span, cure)
	if !r.passOnError {
		return faultyRow(nil, err)
	}
	// Not empty, so that the output rejects it unless a processor deals with it.
	message := service.NewMessage([]byte("{}"))
	message.SetError(errors.New(err.Error()))
	return message
}

// flawedRow keeps the record as CSV. A mapping that expects an object then
// fails on it and leaves it whole for a dead-letter file.
func (r *csvReader) flawedRow(cells []string, err *fault.Error) *service.Message {
	var text bytes.Buffer
	writer := csv.NewWriter(&text)
	writer.Comma = r.records.Comma
	_ = writer.WriteAll([][]string{cells}) // A buffer takes every write.
	return faultyRow(bytes.TrimSuffix(text.Bytes(), []byte("\n")), err)
}

func (r *csvReader) row(cells []string) (*service.Message, error) {
	h := &r.header
	if !r.hasHeader && r.rows == 0 {
		h.width, h.least = len(cells), len(cells)
	}
	if len(cells) > h.width || len(cells) < h.least && !r.padShortRows {
		return r.flawedRow(cells, r.ragged(len(cells))), nil
	}
	if column := h.filledWithoutName(cells); column > 0 {
		err := fault.New(fault.ColumnsDiffer, "column %d has a value, but no name in the header; name it, or delete the column", column)
		if r.rows == 0 {
			return nil, errors.New(err.Detail)
		}
		return r.flawedRow(cells, err), nil
	}

	for len(cells) < h.least {
		cells = append(cells, "")
	}
	if column := slices.IndexFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }); column >= 0 {
		return r.flawedRow(cells, fault.New(fault.InvalidUTF8, "column %d is not UTF-8; save the file as UTF-8 (in Excel, as CSV UTF-8)", column+1)), nil
	}
	if !r.hasHeader {
		return service.NewMessage(cellsAsArray(cells)), nil
	}
	message := service.NewMessage(h.object(cells))
	message.MetaSetMut(metaHeader, h.names)
	return message, nil
}

func (r *csvReader) ragged(cells int) *fault.Error {
	model, cure := "the first row", "put quotes around a value that holds the separator, or remove a separator at the end"
	if r.hasHeader {
		model = "the header"
	}
	if cells < r.header.least {
		cure = "add the missing ones, or set " + fieldPadShortRows + ": true"
	}
	return fault.New(fault.ColumnsDiffer, "the row is ragged: its cells number %d, and %s's %d; %s", cells, model, r.header.width, cure)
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

func cellsAsArray(cells []string) []byte {
	text := []byte{'['}
	for _, cell := range cells {
		text = append(appendCell(text, cell), ',')
	}
	return append(bytes.TrimSuffix(text, []byte(",")), ']')
}

// appendCell takes a cell that is known to be UTF-8.
func appendCell(dst []byte, cell string) []byte {
	dst, _ = jsontext.AppendQuote(dst, cell)
	return dst
}
