package payload

import (
	"errors"
	"strings"
)

// Format is the way in which a row's fields are written.
type Format string

// The formats.
const (
	JSON Format = "json"
	Text Format = "text"
	Raw  Format = "raw"
)

// Config holds the fields that decide a row's text.
type Config struct {
	Format    Format
	Delimiter string
	// Quote puts text values in quotes where they would otherwise be misread.
	Quote                      bool
	Columns                    []string
	ColumnTypes, ColumnFormats map[string]string
}

func (c Config) validate() error {
	const isRaw = ": format raw leaves a row's bytes as they are; use format json or text"
	switch {
	case c.Format == Raw && len(c.Columns) > 0:
		return errors.New("columns" + isRaw)
	case c.Format == Raw && len(c.ColumnTypes) > 0:
		return errors.New("column_types" + isRaw)
	case c.Delimiter == "":
		return errors.New("field_delimiter: must not be empty")
	case c.Format == Text && c.Quote && strings.Contains(c.Delimiter, `"`):
		return errors.New("field_delimiter: a quote cannot both separate and enclose values; set text_quoting: none")
	}
	return nil
}
