package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"io"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Decode undoes base64 and gzip. It returns the body, which is for Unpack, or else a pointer.
func (c *Codec) Decode(message []byte) (body []byte, _ *Pointer, err error) {
	body = message
	if c.Base64 {
		if body, err = base64.StdEncoding.AppendDecode(nil, message); err != nil {
			return nil, nil, fault.New(fault.BadMessage, "the message is not base64; set message_encoding as its sender does")
		}
	}
	isPointer := bytes.HasPrefix(body, []byte(pointerOpening))
	switch {
	case isPointer && c.LargeRows:
		pointer, err := parsePointer(body)
		return nil, pointer, err
	case isPointer && (c.Gzip || c.Pack && c.JSON):
		return nil, nil, fault.New(fault.BadMessage, "the message is a pointer to a large row; set large_rows.container as its sender does")
	case c.Gzip:
		body, err = expand(body)
	}
	return body, nil, err
}

// Unpack returns a body's texts, which share its memory. With JSON they are valid JSON.
func (c *Codec) Unpack(body []byte) ([][]byte, error) {
	switch {
	case c.JSON:
		return SplitJSON(body, c.Pack)
	case c.Pack:
		return bytes.Split(body, []byte("\n")), nil
	}
	return [][]byte{body}, nil
}

// SplitJSON checks that the body is one JSON value. It returns that, or the elements if it is an array to unpack.
func SplitJSON(body []byte, unpack bool) (texts [][]byte, err error) {
	// The output keeps a repeated key and half a surrogate pair as they came.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	take := func() error {
		value, err := decoder.ReadValue()
		end := int(decoder.InputOffset())
		texts = append(texts, body[end-len(value):end:end])
		return err
	}
	if unpack && decoder.PeekKind() == '[' {
		_, err = decoder.ReadToken()
		for err == nil && decoder.PeekKind() != ']' {
			err = take()
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
	} else {
		err = take()
		texts[0] = body
	}

	at := decoder.InputOffset()
	if err == nil {
		if _, err := decoder.ReadToken(); err == io.EOF { // A wrapped EOF is a cut-off value
			return texts, nil
		}
	}
	return nil, fault.New(fault.BadMessage, "the message is not JSON after byte %d; set format, message_encoding and compression as its sender does", at)
}
