package scan

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	fieldDelimiter       = "delimiter"
	fieldParseHeaderRow  = "parse_header_row"
	fieldSkipRows        = "skip_rows"
	fieldColumnNames     = "column_names"
	fieldNullValues      = "null_values"
	fieldQuoting         = "quoting"
	fieldLazyQuotes      = "lazy_quotes"
	fieldPadShortRows    = "pad_short_rows"
	fieldContinueOnError = "continue_on_error"

	quotingNone = "none"
)

// csvFields takes the delimiter's field name, in which the input and the scanner differ.
func csvFields(delimiterField string) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(delimiterField).Description("The character between cells. By default a comma, a semicolon, a tab, `|` or 0x01, as the header or a `sep=` line shows.").Optional(),
		service.NewBoolField(fieldParseHeaderRow).Description("Whether the first row names the columns. If not, and there are no `column_names`, each row is an array.").Default(true),
		service.NewIntField(fieldSkipRows).Description("The number of lines to pass over before the header.").Default(0),
		service.NewStringListField(fieldColumnNames).Description("Names for the cells by position, in place of the header's, or for a file that has none.").Default([]string{}),
		service.NewAnyListField(fieldNullValues).Description("The cells that mean null, such as `\\N`.").Default([]any{}),
		service.NewStringEnumField(fieldQuoting, "rfc4180", quotingNone).Description("Whether quotes enclose cells, or are text. Unset, it is `rfc4180`, but a quote that would join whole tab-separated lines is refused.").Optional(),
		encodingField(),
		service.NewBoolField(fieldLazyQuotes).Description("Whether a stray quote in a cell is taken as text, as long as it joins no lines.").Default(false),
		service.NewBoolField(fieldPadShortRows).Description("Whether a row that lacks its last cells has them read as empty. If not, it is rejected.").Default(false),
	}
}

func csvScannerSpec() *service.ConfigSpec {
	spec := service.NewConfigSpec().Stable().
		Summary("Reads each record of a CSV file as a row, with the metadata `header`, `line` and `csv_row`.").
		Fields(csvFields(fieldCustomDelimiter)...).
		Field(service.NewBoolField(fieldContinueOnError).
			Description("Whether a record that cannot be parsed goes to the processors as `{}` with an error. If not, it is reported. Reading goes on in both cases.").
			Default(false))
	return options.Linted(spec, "lint_csv_scanner", parseCSVScanner, map[string]string{fieldDelimiter: "the scanner calls it " + fieldCustomDelimiter})
}

type csvOptions struct {
	// delimiter is 0 when the file decides.
	delimiter                                        rune
	delimiterField, quoting                          string
	skipRows                                         int
	columnNames, nullValues                          []string
	hasHeader, lazyQuotes, padShortRows, passOnError bool
	isTranscoded                                     bool
}

func parseCSVScanner(r *options.Reader) creator { return parseCSV(r, fieldCustomDelimiter) }

func parseCSV(r *options.Reader, delimiterField string) creator {
	o := csvOptions{
		delimiterField: delimiterField,
		hasHeader:      r.Get(r.FieldBool, fieldParseHeaderRow),
		skipRows:       r.Get(r.FieldInt, fieldSkipRows),
		columnNames:    r.Get(r.FieldStringList, fieldColumnNames),
		nullValues:     parseNullValues(r),
		lazyQuotes:     r.Get(r.FieldBool, fieldLazyQuotes),
		padShortRows:   r.Get(r.FieldBool, fieldPadShortRows),
		passOnError:    r.Has(fieldContinueOnError) && r.Get(r.FieldBool, fieldContinueOnError),
	}
	if r.Has(fieldQuoting) {
		o.quoting = r.Choice(fieldQuoting, "rfc4180", quotingNone)
	}
	if text := r.Optional(delimiterField); text != "" {
		if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
			r.Fail(delimiterField, `must be one character, and no quote or line end; write a tab as "\t", in double quotes`)
		}
		o.delimiter, _ = utf8.DecodeRuneInString(text)
	}
	if o.skipRows < 0 {
		r.Fail(fieldSkipRows, "must not be negative")
	}
	if o.lazyQuotes && o.quoting == quotingNone {
		r.Fail(fieldLazyQuotes, "would be ignored with quoting: none; remove it")
	}
	r.Keep(checkNames(o.columnNames))

	c := creator{encoding: parseEncoding(r)}
	o.isTranscoded = c.encoding != nil
	c.open = func(text io.Reader) nextFunc {
		return (&csvReader{csvOptions: o, budget: rowBudget{Reader: text}}).next
	}
	return c
}

// parseNullValues does not use the engine's list of strings, which reads a bare NULL as the empty string.
func parseNullValues(r *options.Reader) (texts []string) {
	items, _ := r.Get(r.FieldPlain, fieldNullValues).([]any)
	for _, item := range items {
		text, isText := item.(string)
		if !isText {
			r.Fail(fieldNullValues, "YAML does not read a bare NULL or a number as text; put each value in quotes")
		}
		texts = append(texts, text)
	}
	return texts
}

func checkNames(names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return errors.New(fieldColumnNames + ": a name must not be blank")
	}
	if _, err := newHeader(names); err != nil {
		return fmt.Errorf("%s: each must be given once, in UTF-8", fieldColumnNames)
	}
	return nil
}
