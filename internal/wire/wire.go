// Package wire turns rows' texts into a queue message and back: pack, gzip and
// base64, in that order, or else a pointer to a blob. It does no I/O, and knows
// neither the engine nor the service. Every error about a row or a message is a *fault.Error.
package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"sync/atomic"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	// MaxMessageBytes is the most text that a queue message holds.
	MaxMessageBytes = 65536
	// MaxExpandedBytes is the most that a blob holds, or a message once it is decompressed.
	MaxExpandedBytes = 16 << 20
)

// ErrNeedsBlob is returned for a row that is to be stored as a blob.
var ErrNeedsBlob = errors.New("the row needs a blob")

// Config holds the fields that decide how texts travel.
type Config struct {
	// JSON means that each text is valid JSON, so that a pack is an array. Otherwise a pack is lines.
	JSON bool
	Pack bool
	// MaxRows is the most rows in a packed message, or 0 for all that fit.
	MaxRows                 int
	Gzip, Base64, LargeRows bool
}

// Codec makes and opens the messages of one config. It is safe for concurrent use.
type Codec struct {
	Config
	// room is the size of a full message before base64.
	room                        int
	opening, separator, closing string
	// expanded is how many bytes of rows have lately filled a message.
	expanded atomic.Int64
}

// New returns the codec for a config.
func New(config Config) *Codec {
	c := &Codec{Config: config, room: MaxMessageBytes, separator: "\n"}
	if config.Base64 {
		c.room = base64.StdEncoding.DecodedLen(MaxMessageBytes)
	}
	if config.Pack && config.JSON {
		c.opening, c.separator, c.closing = "[", ",", "]"
	}
	c.expanded.Store(int64(c.room))
	if config.Gzip {
		c.expanded.Store(int64(c.room * usualRatio))
	}
	return c
}

// Admit refuses a text that would not arrive whole and unchanged, or returns ErrNeedsBlob.
// Without pack it returns the text's message. With pack it returns nil, and the text is for Fill.
func (c *Codec) Admit(text []byte) (message []byte, _ error) {
	size := len(c.opening) + len(text) + len(c.closing)
	fits := size <= c.room
	if c.Gzip {
		// A packed row is compressed on its own only if it might not fit.
		fits = c.Pack && size < c.room-c.room/64
		if !fits {
			message, _ = c.compress([][]byte{text})
			fits = message != nil
		}
	}

	switch {
	case c.LargeRows && len(text) > MaxExpandedBytes:
		return nil, fault.New(fault.TooLarge, "%d bytes, and even a large row holds %d; split it", len(text), MaxExpandedBytes)
	case c.LargeRows && (!fits || resemblesPointer(text)):
		return nil, ErrNeedsBlob
	case !fits:
		return nil, c.tooLarge(size)
	}
	if err := c.checkCharacters(text); err != nil || c.Pack {
		return nil, err
	}
	if !c.Gzip {
		message = text
	}
	return c.encode(message), nil
}

func (c *Codec) tooLarge(size int) error {
	const cure = "drop fields, or set large_rows.container"
	switch {
	case c.Gzip:
		return fault.New(fault.TooLarge, "%d bytes, which gzip and base64 do not bring within the %d that a queue message holds; %s", size, MaxMessageBytes, cure)
	case c.Base64:
		return fault.New(fault.TooLarge, "%d bytes after base64, and a queue message holds %d; %s", base64.StdEncoding.EncodedLen(size), MaxMessageBytes, cure)
	}
	return fault.New(fault.TooLarge, "%d bytes, and a queue message holds %d; %s", size, MaxMessageBytes, cure)
}

// IsEnough reports whether that many rows, of that many bytes in all, are worth a call to Fill.
func (c *Codec) IsEnough(rows, size int) bool {
	return c.MaxRows > 0 && rows >= c.MaxRows || int64(size+rows) > c.expanded.Load()
}

// Fill returns a message of as many of the first texts as fit, and their number.
// That is at least 1, since the texts have passed Admit.
func (c *Codec) Fill(texts [][]byte) (message []byte, taken int) {
	if c.MaxRows > 0 && len(texts) > c.MaxRows {
		texts = texts[:c.MaxRows]
	}
	if c.Gzip {
		message, taken = c.compress(texts)
		return c.encode(message), taken
	}
	taken, size := countWithin(texts, c.room-len(c.closing)-len(c.opening)+len(c.separator))
	message = append(make([]byte, 0, size+len(c.closing)), c.opening...)
	for i, text := range texts[:taken] {
		if i > 0 {
			message = append(message, c.separator...)
		}
		message = append(message, text...)
	}
	return c.encode(append(message, c.closing...)), taken
}

// countWithin returns how many of the first texts fit in the limit, with a byte more for each, and their size.
func countWithin(texts [][]byte, limit int) (count, size int) {
	for count < len(texts) && size+len(texts[count])+1 <= limit {
		size += len(texts[count]) + 1
		count++
	}
	return count, size
}

func (c *Codec) encode(message []byte) []byte {
	if c.Base64 {
		return base64.StdEncoding.AppendEncode(nil, message)
	}
	return message
}

func (c *Codec) checkCharacters(text []byte) error {
	if c.JSON {
		// Valid JSON escapes all that the checks below look for.
		return nil
	}
	if c.Pack {
		if at := bytes.IndexByte(text, '\n'); at >= 0 {
			return fault.New(fault.BadValue, "the line feed at byte %d would read as the end of a packed row; remove it, or use format: json", at)
		}
	}
	if c.Base64 {
		return nil
	}
	return CheckXML(text)
}
