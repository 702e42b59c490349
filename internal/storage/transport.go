package storage

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"
)

const (
	handshakeTime = 30 * time.Second
	// Azure's load balancers drop a connection without a word after four idle minutes.
	maxIdle = 90 * time.Second
	// maxAge retires connections, so that a failover's new address is found.
	maxAge = 5 * time.Minute
)

var errBodyTooLarge = errors.New("the body is too large")

// transport makes one request and follows no redirect.
type transport interface {
	exchange(*http.Request) (answer, error)
	closeIdle()
}

// newTransport returns kept connections to the endpoint, at most one for each
// request under way. With a proxy, net/http does the job, since it speaks every
// kind; without, fasthttp's wire code does it on far less CPU.
func newTransport(endpoint *url.URL, connections int) (transport, error) {
	tlsConfig := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		RootCAs:            trustedRoots(),
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
		// Small first records help a browser to render early. Here they only add writes.
		DynamicRecordSizingDisabled: true,
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: endpoint})
	if err != nil {
		return nil, errors.New("HTTPS_PROXY or HTTP_PROXY is not an address")
	}
	if proxy != nil {
		return newProxied(proxy, tlsConfig, connections), nil
	}

	if endpoint.Scheme == "http" {
		return newPool(net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "80")), nil), nil
	}
	tlsConfig.ServerName = endpoint.Hostname()
	return newPool(net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443")), tlsConfig), nil
}

// trustedRoots adds SSL_CERT_FILE to the system's roots, or returns nil for those alone. On macOS
// and Windows, Go would use that file in their place, so the binary's main package turns that off.
func trustedRoots() *x509.CertPool {
	extra, err := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	if err != nil {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(extra)
	return roots
}
