package scan

import (
	"bytes"
	"errors"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	fieldEncoding = "encoding"
	encodingCure  = "set " + fieldEncoding + " to the file's own, such as windows-1252 for Excel's plain CSV, or save it as UTF-8"
)

// A decoder writes U+FFFD for what it cannot read.
var errNotInEncoding = fault.New(fault.InvalidUTF8, "the row has bytes that its encoding does not have; check %s", fieldEncoding)

func encodingField() *service.ConfigField {
	return service.NewStringField(fieldEncoding).
		Description("The file's encoding, such as `windows-1252` or `gbk`. By default UTF-8, or what a byte order mark says. None is ever guessed.").
		Optional()
}

// parseEncoding returns nil for UTF-8, whose bytes stay as they are so that a bad one can be named.
func parseEncoding(r *options.Reader) encoding.Encoding {
	name := r.Optional(fieldEncoding)
	if name == "" {
		return nil
	}
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		r.Fail(fieldEncoding, "is not a known name; write one such as windows-1252, iso-8859-2, gbk, shift_jis or utf-16le")
	}
	if named == unicode.UTF8 {
		return nil
	}
	return named
}

// asText decodes a file. A byte order mark overrides the encoding, which may be nil.
func asText(source io.Reader, named encoding.Encoding) io.Reader {
	var decoder transform.Transformer = transform.Nop
	if named != nil {
		decoder = named.NewDecoder()
	}
	return transform.NewReader(&textOnly{Reader: source}, unicode.BOMOverride(decoder))
}

// signatures holds the first bytes of the files that people take for exports.
var signatures = map[string]string{
	"\x1f\x8b\x08":     "it is gzip; read it with a file input and scanner: {decompress: {algorithm: gzip, into: {csv: {}}}}, or into lines; send does that for a name that ends in .gz",
	"\x28\xb5\x2f\xfd": "it is compressed with zstd; read it with a file input and scanner: {decompress: {algorithm: zstd, into: {csv: {}}}}, or into lines",
	"PK\x03\x04":       "it is a workbook or a zip archive, and not text; save the sheet as CSV UTF-8, or unzip it",
	"\xd0\xcf\x11\xe0": "it is a workbook, and not text; save the sheet as CSV UTF-8",
	"PAR1\x15":         "it is Parquet, and not text; export it as CSV or JSON Lines, or use the parquet input in a custom build of Redpanda Connect",
}

// textOnly fails on a file that is known not to be text, and says what it is.
type textOnly struct {
	io.Reader
	isChecked bool
}

func (t *textOnly) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if !t.isChecked && n > 0 {
		t.isChecked = true
		for signature, what := range signatures {
			if bytes.HasPrefix(p[:n], []byte(signature)) {
				return 0, errors.New(what)
			}
		}
	}
	return n, err
}
