package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// pointerOpening starts every pointer, and no other message of an output that has large_rows.
const pointerOpening = `{"$blob":`

// Pointer is a message that stands for a row in a blob.
type Pointer struct {
	// Blob is the name in the container.
	Blob   string `json:"$blob"`
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// PointTo returns the pointer for a text, and its message. The blob is named by
// its content, so that a row that is sent twice is stored once.
func (c *Codec) PointTo(queueName string, text []byte) (Pointer, []byte) {
	hash := hashOf(text)
	p := Pointer{Blob: queueName + "/" + hash, Bytes: len(text), SHA256: hash}
	return p, c.encode(fmt.Appendf(nil, `%s%q,"bytes":%d,"sha256":%q}`, pointerOpening, p.Blob, p.Bytes, p.SHA256))
}

func hashOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// resemblesPointer also covers a consumer that looks for the key, and not for the opening.
func resemblesPointer(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && bytes.Contains(text, []byte(`"$blob"`))
}

func parsePointer(text []byte) (*Pointer, error) {
	var p Pointer
	isOdd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	switch {
	case json.Unmarshal(text, &p) != nil || p.Bytes < 0 || len(p.SHA256) != hex.EncodedLen(sha256.Size):
		return nil, fault.New(fault.BadMessage, "the message starts as a pointer does, but lacks a proper $blob, bytes or sha256")
	case !fs.ValidPath(p.Blob) || p.Blob == "." || len(p.Blob) > 1024 || strings.ContainsFunc(p.Blob, isOdd):
		return nil, fault.New(fault.BadMessage, "the pointer's name is no plain name, and could lead out of the container")
	case p.Bytes > MaxExpandedBytes:
		return nil, fault.New(fault.BadMessage, "the pointer is to %d bytes, and a large row holds %d", p.Bytes, MaxExpandedBytes)
	}
	return &p, nil
}

// Verify checks that a blob's content is what the pointer was made for.
func (p *Pointer) Verify(content []byte) error {
	if len(content) != p.Bytes || !strings.EqualFold(hashOf(content), p.SHA256) {
		return fault.New(fault.BadMessage, "the blob has been altered, since its size or SHA-256 is not the pointer's")
	}
	return nil
}
