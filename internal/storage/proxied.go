package storage

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// proxied is the transport through a proxy. It is net/http's, which speaks every kind.
type proxied struct {
	*http.Transport
	// retiredAt is when the idle connections were last closed, in Unix seconds.
	retiredAt atomic.Int64
}

func newProxied(proxy *url.URL, tlsConfig *tls.Config, connections int) *proxied {
	p := &proxied{Transport: &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		OnProxyConnectResponse: checkTunnel,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    handshakeTime,
		MaxConnsPerHost:        connections,
		MaxIdleConnsPerHost:    connections,
		MaxResponseHeaderBytes: maxHeaderBytes,
		IdleConnTimeout:        maxIdle,
		DisableCompression:     true,
	}}
	p.retiredAt.Store(time.Now().Unix())
	return p
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
	if reply.StatusCode == http.StatusOK {
		return nil
	}
	return &networkError{text: "the proxy answered " + http.StatusText(reply.StatusCode), proxyStatus: reply.StatusCode}
}

func (p *proxied) exchange(request *http.Request) (answer, error) {
	reply, err := p.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer p.retireIfDue()
	defer reply.Body.Close()

	kept := newAnswer(reply.StatusCode, reply.Header.Get)
	if kept.status != http.StatusOK {
		_, _ = io.CopyN(io.Discard, reply.Body, maxRefusalBytes) // It is read only to keep the connection.
		return kept, nil
	}
	kept.body, err = io.ReadAll(io.LimitReader(reply.Body, maxBodyBytes+1))
	if len(kept.body) > maxBodyBytes {
		return answer{}, errBodyTooLarge
	}
	return kept, err
}

// retireIfDue has to close connections together, since net/http has no limit on one's age.
func (p *proxied) retireIfDue() {
	last, now := p.retiredAt.Load(), time.Now()
	if now.Sub(time.Unix(last, 0)) >= maxAge && p.retiredAt.CompareAndSwap(last, now.Unix()) {
		p.closeIdle()
	}
}

func (p *proxied) closeIdle() { p.CloseIdleConnections() }
