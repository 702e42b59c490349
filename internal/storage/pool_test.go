package storage

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichConnectionsAreKept(t *testing.T) {
	for _, c := range []struct {
		name        string
		meanwhile   func(*connection, *httptest.Server)
		connections int64
	}{
		{"a healthy idle one", func(c *connection, _ *httptest.Server) { c.lastUsed = c.lastUsed.Add(-2 * checkAfterIdle) }, 1},
		{"not one that the server closed", func(c *connection, server *httptest.Server) {
			c.lastUsed = c.lastUsed.Add(-2 * checkAfterIdle)
			server.CloseClientConnections()
		}, 2},
		{"not one that is five minutes old", func(c *connection, _ *httptest.Server) { c.retireAt = c.retireAt.Add(-5 * time.Minute) }, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			var connections atomic.Int64
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("body")) }))
			server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					connections.Add(1)
				}
			}
			server.Start()
			defer server.Close()
			p := newPool(server.Listener.Addr().String(), nil)
			defer p.closeIdle()
			get := func() {
				reply, err := p.exchange(httptest.NewRequest(http.MethodGet, server.URL, nil))
				require.NoError(t, err)
				assert.Equal(t, "body", string(reply.body))
			}

			get()
			c.meanwhile(p.idle[true][0], server)
			get()
			assert.Equal(t, c.connections, connections.Load())
		})
	}
}

func TestEveryKindOfReplyLeavesItsConnectionFitForTheNext(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Query().Get("status"))
		w.WriteHeader(status)
		_, _ = w.Write([]byte("body"))
		if r.URL.Query().Get("chunks") == "true" {
			w.(http.Flusher).Flush()
		}
	}))
	defer server.Close()
	p := newPool(server.Listener.Addr().String(), nil)
	defer p.closeIdle()

	used := map[*connection]bool{}
	for _, kind := range []struct {
		method string
		chunks bool
	}{{http.MethodGet, false}, {http.MethodGet, true}, {http.MethodHead, false}} {
		for _, status := range []int{200, 201, 204, 404, 503} {
			reply, err := p.exchange(httptest.NewRequest(kind.method, fmt.Sprintf("%s?status=%d&chunks=%t", server.URL, status, kind.chunks), nil))
			require.NoError(t, err)
			assert.Equal(t, status, reply.status)
			idle := p.idle[kind.method == http.MethodGet]
			require.Len(t, idle, 1, "%+v %d", kind, status)
			used[idle[0]] = true
		}
	}
	assert.Len(t, used, 2, "one for GET, and one for the rest")
}
