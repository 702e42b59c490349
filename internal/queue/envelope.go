package queue

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

const (
	envelopeOpening = "<QueueMessage><MessageText>"
	envelopeClosing = "</MessageText></QueueMessage>"
)

// No more is escaped than XML needs, since the service may also cap the escaped body.
var escapes = [...]struct {
	plain     []byte
	reference string
}{
	{[]byte("&"), "&amp;"},
	{[]byte("<"), "&lt;"},
	{[]byte("]]>"), "]]&gt;"},
	// XML parsers turn a literal CR into LF, so it travels as a reference.
	{[]byte("\r"), "&#13;"},
}

// envelope is a request's XML body. It escapes the text as it is read, so the
// text is never copied. The SDK's own body writes each quote as five bytes.
type envelope struct {
	text []byte
	size int64

	// markup is written before the text from at onwards.
	markup string
	at     int
	closed bool
	// next holds where each escape occurs next, or the text's length.
	next [len(escapes)]int
}

func newEnvelope(text []byte) *envelope {
	e := &envelope{text: text, size: int64(len(envelopeOpening) + len(text) + len(envelopeClosing)), markup: envelopeOpening}
	for i, escape := range escapes {
		if e.findNext(i); e.next[i] < len(text) {
			e.size += int64(bytes.Count(text[e.next[i]:], escape.plain) * (len(escape.reference) - len(escape.plain)))
		}
	}
	return e
}

func (e *envelope) findNext(escape int) {
	e.next[escape] = len(e.text)
	if found := bytes.Index(e.text[e.at:], escapes[escape].plain); found >= 0 {
		e.next[escape] = e.at + found
	}
}

func (e *envelope) Read(dst []byte) (n int, _ error) {
	for n < len(dst) {
		nearest := 0
		for i, at := range e.next {
			if at < e.next[nearest] {
				nearest = i
			}
		}
		switch {
		case e.markup != "":
			copied := copy(dst[n:], e.markup)
			n, e.markup = n+copied, e.markup[copied:]
		case e.at < e.next[nearest]:
			copied := copy(dst[n:], e.text[e.at:e.next[nearest]])
			n, e.at = n+copied, e.at+copied
		case e.at < len(e.text):
			e.markup, e.at = escapes[nearest].reference, e.at+len(escapes[nearest].plain)
			e.findNext(nearest)
		case !e.closed:
			e.markup, e.closed = envelopeClosing, true
		default:
			return n, io.EOF
		}
	}
	return n, nil
}

// Seek does the two things that the SDK asks of it: tell the size, and rewind.
func (e *envelope) Seek(offset int64, whence int) (int64, error) {
	switch {
	case offset != 0 || whence == io.SeekCurrent:
		return 0, errors.ErrUnsupported
	case whence == io.SeekEnd:
		return e.size, nil
	case e.markup != envelopeOpening:
		*e = *newEnvelope(e.text)
	}
	return 0, nil
}

func (*envelope) Close() error { return nil }

type textKey struct{}

func withText(ctx context.Context, message *Message) context.Context {
	return context.WithValue(ctx, textKey{}, message)
}

// envelopePolicy replaces the SDK's body. It runs before signing, so the signature covers the new length.
type envelopePolicy struct{}

func (envelopePolicy) Do(request *policy.Request) (*http.Response, error) {
	var err error
	if message, isSend := request.Raw().Context().Value(textKey{}).(*Message); isSend {
		err = request.SetBody(newEnvelope(message.Text), "application/xml")
	} else if request.Raw().Method == http.MethodPut {
		// The SDK's update always has a text, and an empty one would erase the message's.
		err = request.SetBody(nil, "")
	}
	if err != nil {
		return nil, err
	}
	return request.Next()
}
