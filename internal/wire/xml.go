package wire

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
)

// CheckXML refuses a text that XML 1.0, and so a queue message, cannot carry.
func CheckXML(text []byte) error {
	if !utf8.Valid(text) {
		return fault.New(fault.InvalidUTF8, "byte %d is not UTF-8; set the input's encoding, or message_encoding: base64 to send binary", payload.FirstInvalid(text))
	}
	if at := firstIllegal(text); at >= 0 {
		r, _ := utf8.DecodeRune(text[at:])
		return fault.New(fault.IllegalCharacter, "XML cannot carry %U, at byte %d; set message_encoding: base64", r, at)
	}
	return nil
}

// firstIllegal returns the offset of the first character that XML 1.0 forbids, or -1.
func firstIllegal(text []byte) int {
	for at := 0; at < len(text); at++ {
		for at+8 < len(text) && isPlainWord(binary.LittleEndian.Uint64(text[at:])) {
			at += 8
		}
		c := text[at]
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' ||
			c == "\uFFFE"[0] && (bytes.HasPrefix(text[at:], []byte("\uFFFE")) || bytes.HasPrefix(text[at:], []byte("\uFFFF"))) {
			return at
		}
	}
	return -1
}

// isPlainWord reports whether eight bytes are all ASCII and none is below a
// space. Subtracting spaces sets the top bit of a byte that is.
func isPlainWord(word uint64) bool {
	const spaces, topBits = 0x2020202020202020, 0x8080808080808080
	return (word|(word-spaces))&topBits == 0
}
