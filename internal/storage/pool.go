package storage

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// A connection that has rested this long is checked before use, since the server may have closed it.
	checkAfterIdle = time.Second
	// Azure's load balancers drop a connection without a word after four idle minutes.
	maxIdle = 90 * time.Second
)

// pool keeps connections for fasthttp to write requests to and read replies
// from. fasthttp's own client takes no context, so it could not end one request
// by closing that request's connection.
type pool struct {
	address string
	tls     *tls.Config

	mu   sync.Mutex
	idle []*connection
}

type connection struct {
	net.Conn
	// abort closes the socket beneath TLS, which unlike Close never waits.
	abort    func()
	reader   *bufio.Reader
	lastUsed time.Time
}

// A request's headers and a full message leave in one write.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 72<<10) }}

func (p *pool) RoundTrip(request *http.Request) (*http.Response, error) {
	conn, err := p.take(request.Context())
	if err != nil {
		return nil, err
	}
	reply := fasthttp.AcquireResponse()
	defer fasthttp.ReleaseResponse(reply)

	stop := context.AfterFunc(request.Context(), conn.abort)
	err = conn.exchange(request, reply)
	if stop() && err == nil && !reply.ConnectionClose() {
		p.keep(conn)
	} else {
		conn.abort()
	}
	if err != nil {
		return nil, err
	}

	response := &http.Response{StatusCode: reply.StatusCode(), Body: http.NoBody}
	if response.StatusCode != http.StatusCreated {
		response.Header = http.Header{}
		for name, value := range reply.Header.All() {
			response.Header.Add(string(name), string(value))
		}
		response.Body = io.NopCloser(bytes.NewReader(bytes.Clone(reply.Body())))
	}
	return response, nil
}

func (c *connection) exchange(request *http.Request, reply *fasthttp.Response) error {
	wire := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(wire)
	wire.Header.SetMethod(request.Method)
	wire.Header.SetRequestURI(request.URL.RequestURI())
	wire.Header.SetHost(request.URL.Host)
	for name, values := range request.Header {
		for _, value := range values {
			wire.Header.Add(name, value)
		}
	}
	if request.ContentLength > 0 {
		wire.SetBodyStream(request.Body, int(request.ContentLength))
	}

	writer := writers.Get().(*bufio.Writer)
	writer.Reset(c.Conn)
	err := wire.Write(writer)
	if err == nil {
		err = writer.Flush()
	}
	writers.Put(writer)
	if err != nil {
		// A server that refuses a large body may answer and hang up before it has all been sent.
		if reply.Header.Read(c.reader) != nil || reply.StatusCode() < http.StatusBadRequest {
			return err
		}
		reply.SetConnectionClose()
		return nil
	}
	return reply.ReadLimitBody(c.reader, maxReplyBytes)
}

// take returns the connection used last, so that a trickle of rows keeps one warm.
func (p *pool) take(ctx context.Context) (*connection, error) {
	for {
		p.mu.Lock()
		last := len(p.idle) - 1
		if last < 0 {
			p.mu.Unlock()
			return p.dial(ctx)
		}
		conn := p.idle[last]
		p.idle = p.idle[:last]
		p.mu.Unlock()

		if idle := time.Since(conn.lastUsed); idle < checkAfterIdle || idle < maxIdle && conn.isOpen() {
			return conn, nil
		}
		conn.abort()
	}
}

// isOpen relies on a healthy idle connection having nothing to read.
func (c *connection) isOpen() bool {
	_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.SetReadDeadline(time.Time{}) == nil
}

func (p *pool) dial(ctx context.Context) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: socket, abort: func() { _ = socket.Close() }}
	if p.tls != nil {
		secure := tls.Client(socket, p.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			conn.abort()
			return nil, err
		}
		conn.Conn = secure
	}
	// A reply's headers must fit in this buffer's 4 KB, and the service's take a tenth of that.
	conn.reader = bufio.NewReader(conn.Conn)
	return conn, nil
}

func (p *pool) keep(conn *connection) {
	conn.lastUsed = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, conn)
}

func (p *pool) CloseIdleConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.abort()
	}
	p.idle = nil
}
