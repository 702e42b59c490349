package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	// maxBodyBytes is room for the largest blob, and for 32 full messages with their XML escapes.
	maxBodyBytes = 17 << 20
	// maxRefusalBytes is how much of any other body is read, which only serves to keep the connection.
	maxRefusalBytes = 16 << 10
	// maxHeaderBytes is room for 64 KB of a queue's metadata, beside the usual headers.
	maxHeaderBytes = 72 << 10
)

var userAgent = []string{"azqueue-connect"}

// headerShape is the only form in which a header passes the guard.
type headerShape struct {
	name  string
	shape *regexp.Regexp
}

var (
	successHeaders = []headerShape{
		{"X-Ms-Popreceipt", regexp.MustCompile(`^[!-~]{1,512}$`)},
		{"X-Ms-Approximate-Messages-Count", regexp.MustCompile(`^\d{1,18}$`)},
	}
	refusalHeaders = []headerShape{
		{"X-Ms-Error-Code", regexp.MustCompile(`^[A-Za-z]{1,64}$`)},
		{"Date", regexp.MustCompile(`^\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT$`)},
	}
)

// answer is all that is kept of a reply.
type answer struct {
	status int
	header http.Header
	// body is nil unless the status is 200.
	body []byte
}

func newAnswer(status int, header func(name string) string) answer {
	kept, shapes := answer{status: status}, refusalHeaders
	if status < http.StatusMultipleChoices {
		shapes = successHeaders
	}
	for _, h := range shapes {
		if value := header(h.name); value != "" && h.shape.MatchString(value) {
			if kept.header == nil {
				kept.header = http.Header{}
			}
			kept.header[h.name] = []string{value}
		}
	}
	return kept
}

// bodyKey finds the Call.Body of a request.
type bodyKey struct{}

// guard stands between the SDK and the network, so that no credential can
// reach an error or a log above it. It adds the SAS token, which the SDK never
// sees. On the way back it drops all that could echo a credential: the text of
// a refusal, which quotes the signature, and the causes of a network error.
// The SDK sees no body at all. A caller that needs one gets it directly.
type guard struct {
	transport transport
	sasQuery  string
	redactor  redactor
}

func (g *guard) Do(request *http.Request) (*http.Response, error) {
	// Set here, where the SDK does not copy and sort it for each request.
	request.Header["User-Agent"] = userAgent
	reply, err := g.transport.exchange(g.withSAS(request))
	if err != nil {
		return nil, g.networkError(request.Context(), err)
	}
	if reply.status == http.StatusOK {
		if body, isWanted := request.Context().Value(bodyKey{}).(*[]byte); isWanted {
			*body = reply.body
		}
	}
	return &http.Response{StatusCode: reply.status, Status: http.StatusText(reply.status), Header: reply.header, Request: request, Body: http.NoBody}, nil
}

func (g *guard) withSAS(request *http.Request) *http.Request {
	if g.sasQuery == "" {
		return request
	}
	signed, address := *request, *request.URL
	if address.RawQuery != "" {
		address.RawQuery += "&"
	}
	address.RawQuery += g.sasQuery
	signed.URL = &address
	return &signed
}

// networkError is a request that got no reply, reduced to what is safe to show.
type networkError struct {
	text string
	// badTLS and unknownHost mark faults that waiting will not cure.
	badTLS, unknownHost bool
	// proxyStatus is a proxy's answer to the request for a tunnel, if it refused.
	proxyStatus int
}

func (e *networkError) Error() string { return e.text }

func (g *guard) networkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refused, byProxy := errors.AsType[*networkError](err); byProxy {
		return refused
	}
	if errors.Is(err, errBodyTooLarge) {
		return fault.New(fault.BadMessage, "the reply has more than the 16 MiB that a row may have")
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	failure := &networkError{badTLS: unverified || notTLS, unknownHost: isLookup && lookup.IsNotFound}

	socket, isSocket := errors.AsType[*net.OpError](err)
	switch {
	case failure.badTLS:
		failure.text = g.redactor.clean(err.Error())
	case isSocket:
		failure.text = g.redactor.clean(socket.Error())
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		failure.text = "the connection closed before the reply"
	default:
		// A parser's error quotes the reply, which may echo the request in any spelling.
		failure.text = "the reply was not HTTP, or a proxy refused the connection"
	}
	return failure
}
