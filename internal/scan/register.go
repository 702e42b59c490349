// Package scan turns a file's bytes into rows: lines, CSV, JSON and dead letters.
//
// Each scanner gives one message at a time, and the same messages for the same bytes:
//
//   - A row that is at fault has a *fault.Error as its error. Its content is its
//     text as the file has it, or is empty if that was too long to keep.
//   - A blank row is an empty message with no error.
//   - A returned error ends the file, and only io.EOF itself is a proper end.
package scan

import (
	"errors"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

// The metadata that the scanners set.
const (
	metaLine   = "line"
	metaHeader = "header"
	metaCSVRow = "csv_row"
)

// Register adds the dead_letters scanner, and replaces those of the engine that lose or change rows.
func Register(env *service.Environment) error {
	return errors.Join(
		registerScanner(env, "lines", linesSpec(), parseLines),
		registerScanner(env, "csv", csvScannerSpec(), parseCSVScanner),
		registerScanner(env, "json_array", jsonArraySpec(), parseJSONArray),
		registerScanner(env, "json_documents", jsonDocumentsSpec(), parseJSONDocuments),
		registerScanner(env, "dead_letters", lettersSpec(), parseLetters),
	)
}

// CSVFields returns the fields of the csv input that say how to read a file.
func CSVFields() []*service.ConfigField { return csvFields(fieldDelimiter) }

// ParseCSV returns the scanner that a config with CSVFields describes.
func ParseCSV(r *options.Reader) service.BatchScannerCreator { return parseCSV(r, fieldDelimiter) }

// Lines returns the lines scanner with its defaults.
func Lines() service.BatchScannerCreator {
	return creator{open: func(text io.Reader) nextFunc { return newLineReader(text, "", maxRowBytes).next }}
}
