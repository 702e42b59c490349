package storage

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
)

// maxReplyBytes is room for a peek at 32 full messages, with their XML escapes.
const maxReplyBytes = 16 << 20

const (
	headerErrorCode = "X-Ms-Error-Code"
	headerDepth     = "X-Ms-Approximate-Messages-Count"
)

var userAgent = []string{"azqueue-connect"}

// replyHeaders are the only ones that pass the guard, each in its only shape.
var replyHeaders = map[string]*regexp.Regexp{
	headerErrorCode:   regexp.MustCompile(`^[A-Za-z]{1,64}$`),
	"X-Ms-Popreceipt": regexp.MustCompile(`^[!-~]{1,512}$`),
	headerDepth:       regexp.MustCompile(`^\d{1,9}$`),
	"Date":            regexp.MustCompile(`^\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT$`),
}

// guard stands between the SDK and the network, so that no credential can
// reach an error or a log above it. It adds the SAS token, which the SDK never
// sees. On the way back it drops all that could echo a credential: the text of
// a refusal, which quotes the signature, and the causes of a network error.
type guard struct {
	transport transport
	sasQuery  string
	redactor  redactor
}

func (g *guard) Do(request *http.Request) (*http.Response, error) {
	// Set here, where the SDK does not copy and sort it for each request.
	request.Header["User-Agent"] = userAgent
	reply, err := g.transport.RoundTrip(g.withSAS(request))
	if err != nil {
		return nil, g.networkError(request.Context(), err)
	}
	defer reply.Body.Close()

	safe := &http.Response{StatusCode: reply.StatusCode, Status: http.StatusText(reply.StatusCode), Request: request, Body: http.NoBody}
	if reply.StatusCode == http.StatusCreated {
		// Nothing in this reply is of use, and parsing it would cost a fifth of a send.
		_, _ = io.Copy(io.Discard, reply.Body)
		return safe, nil
	}

	safe.Header = http.Header{}
	for name, shape := range replyHeaders {
		if value := reply.Header.Get(name); shape.MatchString(value) {
			safe.Header.Set(name, value)
		}
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil {
		return nil, g.networkError(request.Context(), err)
	}
	if reply.StatusCode == http.StatusOK && request.Method == http.MethodGet {
		safe.Body = io.NopCloser(bytes.NewReader(body))
	}
	return safe, nil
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
