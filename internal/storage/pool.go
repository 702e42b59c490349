package storage

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// A connection that has rested this long is checked before use, since the server may have closed it.
const checkAfterIdle = time.Second

// chunked is the length that fasthttp gives a body that comes in chunks.
const chunked = -1

// pool keeps connections for fasthttp to write requests to and read replies
// from. fasthttp's own client takes no context, so it could not end one request
// by closing that request's connection.
type pool struct {
	address string
	tls     *tls.Config

	mu sync.Mutex
	// idle keeps the connections of GET requests apart, under true. Long replies
	// make a connection's TLS buffers grow for good, so few should carry them.
	idle map[bool][]*connection
}

// newPool takes a nil config for plain HTTP.
func newPool(address string, config *tls.Config) *pool {
	return &pool{address: address, tls: config, idle: map[bool][]*connection{}}
}

type connection struct {
	net.Conn
	// abort closes the socket beneath TLS, which unlike Close never waits.
	abort func()
	// first is a small buffer in which to wait for a reply, since many connections wait at once.
	first              *bufio.Reader
	lastUsed, retireAt time.Time
}

// A request's headers and a full message leave in one write, and a reply's headers must fit in one buffer.
var (
	writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 72<<10) }}
	readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, maxHeaderBytes) }}
)

func (p *pool) exchange(request *http.Request) (answer, error) {
	isGet := request.Method == http.MethodGet
	conn, err := p.take(request.Context(), isGet)
	if err != nil {
		return answer{}, err
	}
	stop := context.AfterFunc(request.Context(), conn.abort)
	writeErr := conn.write(request)
	// A server that refuses a large body may answer and hang up before it has all been sent.
	reply, isReusable, err := conn.read(request.Method)
	if stop() && isReusable && writeErr == nil {
		p.keep(conn, isGet)
	} else {
		conn.abort()
	}
	if writeErr != nil && reply.status < http.StatusBadRequest {
		return answer{}, writeErr
	}
	return reply, err
}

func (c *connection) write(request *http.Request) error {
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
	defer writers.Put(writer)
	writer.Reset(c.Conn)
	if err := wire.Write(writer); err != nil {
		return err
	}
	return writer.Flush()
}

func (c *connection) read(method string) (_ answer, isReusable bool, _ error) {
	if _, err := c.first.Peek(1); err != nil {
		return answer{}, false, err
	}
	reader := readers.Get().(*bufio.Reader)
	defer readers.Put(reader)
	reader.Reset(c.first)
	reply := fasthttp.AcquireResponse()
	defer fasthttp.ReleaseResponse(reply)

	for isInterim := true; isInterim; isInterim = reply.StatusCode() < http.StatusOK {
		if err := reply.Header.Read(reader); err != nil {
			return answer{}, false, err
		}
	}
	kept := newAnswer(reply.StatusCode(), func(name string) string { return string(reply.Header.Peek(name)) })
	limit := maxRefusalBytes
	if kept.status == http.StatusOK {
		limit = maxBodyBytes
	}
	var err error
	if method != http.MethodHead && kept.status != http.StatusNoContent {
		err = reply.ReadBody(reader, limit)
		// Azure sends most bodies in chunks. A trailer left unread would cost the connection.
		if err == nil && reply.Header.ContentLength() == chunked {
			err = reply.Header.ReadTrailer(reader)
		}
	}
	switch {
	case kept.status != http.StatusOK:
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return answer{}, false, errBodyTooLarge
	case err != nil:
		return answer{}, false, err
	default:
		kept.body = reply.SwapBody(nil)
	}
	return kept, err == nil && !reply.ConnectionClose() && reader.Buffered() == 0, nil
}

// take returns the connection used last, so that a trickle of rows keeps one warm.
func (p *pool) take(ctx context.Context, isGet bool) (*connection, error) {
	for {
		p.mu.Lock()
		last := len(p.idle[isGet]) - 1
		if last < 0 {
			p.mu.Unlock()
			return p.dial(ctx)
		}
		conn := p.idle[isGet][last]
		p.idle[isGet] = p.idle[isGet][:last]
		p.mu.Unlock()

		idle := time.Since(conn.lastUsed)
		if conn.lastUsed.Before(conn.retireAt) && (idle < checkAfterIdle || idle < maxIdle && conn.isOpen()) {
			return conn, nil
		}
		conn.abort()
	}
}

// isOpen relies on a healthy idle connection having nothing to read.
func (c *connection) isOpen() bool {
	_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := c.first.Peek(1)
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
	conn.first = bufio.NewReaderSize(conn.Conn, 1<<10)
	// Spread out, so that they are not all replaced at once.
	conn.retireAt = time.Now().Add(maxAge - rand.N(maxAge/5))
	return conn, nil
}

func (p *pool) keep(conn *connection, isGet bool) {
	conn.lastUsed = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[isGet] = append(p.idle[isGet], conn)
}

func (p *pool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range slices.Concat(p.idle[false], p.idle[true]) {
		conn.abort()
	}
	clear(p.idle)
}
