package payload

import (
	"bytes"
	"encoding/json/jsontext"
	"unicode/utf8"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

var errHalfSurrogate = fault.New(fault.InvalidUTF8, `a string holds half of a \u surrogate pair, which is no character; mend the source`)

func notUTF8(text []byte) *fault.Error {
	return fault.New(fault.InvalidUTF8, "byte %d is not UTF-8; set the scanner's encoding, as in encoding: windows-1252, or send binary with format: raw and message_encoding: base64", FirstInvalid(text))
}

// FirstInvalid returns the offset of the first byte that is not UTF-8, or the text's length.
func FirstInvalid(text []byte) int {
	at := 0
	for at < len(text) {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return at
}

// escapeNonCharacters lets JSON carry the two characters that it allows and XML does not.
func escapeNonCharacters(text []byte) []byte {
	if bytes.IndexByte(text, "\uFFFE"[0]) < 0 {
		return text
	}
	text = bytes.ReplaceAll(text, []byte("\uFFFE"), []byte(`\ufffe`))
	return bytes.ReplaceAll(text, []byte("\uFFFF"), []byte(`\uffff`))
}

// Replacements counts U+FFFD in a text, written out or escaped.
func Replacements(text []byte) int {
	return bytes.Count(text, []byte("\uFFFD")) + bytes.Count(text, []byte(`\ufffd`))
}

// Damage returns an error if a JSON row has what a mapping turns into U+FFFD
// without a word: bytes that are not UTF-8, or half a surrogate pair.
func Damage(row []byte) error {
	isJSON := func(options ...jsontext.Options) bool {
		return jsontext.Value(row).IsValid(append(options, jsontext.AllowDuplicateNames(true))...)
	}
	switch {
	case isJSON() || !isJSON(jsontext.AllowInvalidUTF8(true)):
		return nil
	case utf8.Valid(row):
		return errHalfSurrogate
	}
	return notUTF8(row)
}
