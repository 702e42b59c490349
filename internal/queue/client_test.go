package queue

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	azlog "github.com/Azure/azure-sdk-for-go/sdk/azcore/log"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

type retryCounter struct{ atomic.Int64 }

func (*retryCounter) Sending(int64)                     {}
func (*retryCounter) Stored(time.Duration)              {}
func (c *retryCounter) Retrying(storage.Reason, string) { c.Add(1) }

// standIn starts one over TLS, which new clients trust.
func standIn(t *testing.T, behaviour queuetest.Behaviour) *queuetest.StandIn {
	certificate, err := queuetest.NewCertificate(t.TempDir())
	require.NoError(t, err)
	t.Setenv("SSL_CERT_FILE", certificate.CertFile)
	server := queuetest.StartStandIn(certificate, behaviour)
	t.Cleanup(server.Stop)
	return server
}

func addressOf(account storage.Account, err error) Address {
	address, addressErr := NewAddress(account, "events")
	if err != nil || addressErr != nil {
		panic(errors.Join(err, addressErr))
	}
	return address
}

func byKey(endpoint string) Address {
	return addressOf(storage.WithSharedKey(endpoint, queuetest.AccountName, queuetest.AccountKey))
}

func bySAS(endpoint, permissions string, life time.Duration) Address {
	return addressOf(storage.WithSAS(endpoint, queuetest.SAS("events", permissions, time.Now().Add(life))))
}

func newClient(t *testing.T, target Address, slots int, timeout time.Duration) (*Client, *retryCounter) {
	retries := new(retryCounter)
	client, err := New(Config{Address: target, MaxInFlight: slots, Timeout: timeout}, retries)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client, retries
}

// sendAll submits the texts as one batch, and returns their errors.
func sendAll(ctx context.Context, client *Client, texts ...string) []error {
	errs, since := make([]error, len(texts)), time.Now()
	var pending sync.WaitGroup
	pending.Add(len(texts))
	for i, text := range texts {
		client.Submit(ctx, Message{Text: []byte(text), Since: since}, func(err error) {
			errs[i] = err
			pending.Done()
		})
	}
	pending.Wait()
	return errs
}

func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return "https://" + listener.Addr().String() + "/" + queuetest.AccountName
}

func TestFinalFaultsAreNotRetried(t *testing.T) {
	for _, c := range []struct {
		name       string
		behaviour  queuetest.Behaviour
		text, want string
	}{
		{"a missing queue", queuetest.Behaviour{NoQueue: true}, "a", "queue_not_found: there is no queue at https://"},
		{"a changed key", queuetest.Behaviour{Key: queuetest.WrongKey}, "a", "auth_failed: the service refused the credential (403 AuthenticationFailed)"},
		{"a skewed clock", queuetest.Behaviour{ClockOffset: time.Hour}, "a", "auth_failed: this machine's clock is 1h0m0s from"},
		{"a redirect", queuetest.Behaviour{Always: queuetest.Redirect}, "a", "never follows a redirect"},
		{"bad XML", queuetest.Behaviour{}, "\x01", "refused: the service refused this message (400 InvalidXmlDocument)"},
		{"a body that escaping makes too large", queuetest.Behaviour{}, strings.Repeat("&", 60000), "refused: the service refused this message (413"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := standIn(t, c.behaviour)
			client, _ := newClient(t, byKey(server.Endpoint), 1, time.Minute)
			require.ErrorContains(t, sendAll(t.Context(), client, c.text)[0], c.want)
			assert.Equal(t, 1, server.Stats().Requests)
		})
	}
}

func TestRetryableFaultsAreRetried(t *testing.T) {
	for _, passing := range []queuetest.Fault{queuetest.Busy, queuetest.InternalError, queuetest.ResetBefore, queuetest.Echo, queuetest.Stall} {
		t.Run(string(passing), func(t *testing.T) {
			server := standIn(t, queuetest.Behaviour{Always: passing})
			client, retries := newClient(t, byKey(server.Endpoint), 1, 8*time.Second)
			done := make(chan error)
			client.Submit(t.Context(), Message{Text: []byte("a"), Since: time.Now()}, func(err error) { done <- err })
			require.Eventually(t, func() bool { return server.Stats().Sends > 0 }, time.Minute, time.Millisecond)
			server.Set(queuetest.Behaviour{})

			require.NoError(t, <-done)
			assert.Equal(t, []string{"a"}, server.Texts())
			assert.EqualValues(t, server.Stats().Sends-1, retries.Load(), "a second retry layer would send more")
		})
	}
}

func TestAStallFailsAWholeBacklogWithinOneTimeout(t *testing.T) {
	server := standIn(t, queuetest.Behaviour{Always: queuetest.Stall})
	client, _ := newClient(t, byKey(server.Endpoint), 2, 500*time.Millisecond)
	began := time.Now()
	for _, err := range sendAll(t.Context(), client, make([]string, 40)...) {
		assert.Equal(t, fault.Timeout, fault.CodeOf(err))
	}
	assert.GreaterOrEqual(t, time.Since(began), 500*time.Millisecond)
	assert.LessOrEqual(t, server.Stats().Sends, 2, "rows that waited out the timeout must not get another")
}

func TestAMovingBacklogNeverTimesOut(t *testing.T) {
	server := standIn(t, queuetest.Behaviour{Latency: 50 * time.Millisecond})
	client, _ := newClient(t, byKey(server.Endpoint), 1, time.Second)
	assert.Equal(t, make([]error, 50), sendAll(t.Context(), client, make([]string, 50)...))
	assert.Equal(t, 1, server.Stats().Connections)
}

func TestCancellingEndsARequestUnderWay(t *testing.T) {
	server := standIn(t, queuetest.Behaviour{Always: queuetest.Stall})
	client, _ := newClient(t, byKey(server.Endpoint), 1, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	client.Submit(ctx, Message{Since: time.Now()}, func(err error) { done <- err })
	require.Eventually(t, func() bool { return server.Stats().Sends == 1 }, time.Minute, time.Millisecond)
	cancel()
	select {
	case err := <-done:
		require.ErrorContains(t, err, "timeout: the output stopped")
	case <-time.After(15 * time.Second):
		t.Fatal("the request outlived its context")
	}
}

func TestProbe(t *testing.T) {
	server := standIn(t, queuetest.Behaviour{})
	plain := queuetest.StartStandIn(nil, queuetest.Behaviour{})
	defer plain.Stop()
	for _, c := range []struct {
		name     string
		target   Address
		readable bool
		want     string
	}{
		{"a key", byKey(server.Endpoint), true, ""},
		{"an add-only SAS", bySAS(server.Endpoint, "a", time.Hour), false, ""},
		{"a read-only SAS", bySAS(server.Endpoint, "r", time.Hour), true, "auth_failed: the SAS token cannot add"},
		{"an expired SAS", bySAS(server.Endpoint, "a", -time.Hour), false, "auth_failed: the SAS token expired at"},
		{"a closed port", byKey(closedPort(t)), false, "connection refused"},
		{"http to an https port", byKey(strings.Replace(server.Endpoint, "https", "http", 1)), false, "queue_unavailable"},
		{"https to an http port", byKey(strings.Replace(plain.Endpoint, "http", "https", 1)), false, "queue_unavailable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			client, _ := newClient(t, c.target, 1, time.Minute)
			properties, err := client.Probe(t.Context(), storage.Send)
			assert.Equal(t, c.readable, properties.Readable)
			if c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
	assert.Zero(t, server.Stats().Sends)
}

func TestNoCredentialReachesErrorsOrTheSDKsLog(t *testing.T) {
	var mu sync.Mutex
	var said strings.Builder
	azlog.SetListener(func(_ azlog.Event, text string) {
		mu.Lock()
		defer mu.Unlock()
		said.WriteString(text)
	})
	defer azlog.SetListener(nil)

	untrusted := standIn(t, queuetest.Behaviour{})
	endpoints := []string{untrusted.Endpoint, closedPort(t)}
	certificate, err := queuetest.NewCertificate(t.TempDir())
	require.NoError(t, err)
	t.Setenv("SSL_CERT_FILE", certificate.CertFile)
	for _, behaviour := range []queuetest.Behaviour{{Always: queuetest.Stall}, {Always: queuetest.Redirect}, {Always: queuetest.Echo}, {Key: queuetest.WrongKey}} {
		server := queuetest.StartStandIn(certificate, behaviour)
		defer server.Stop()
		endpoints = append(endpoints, server.Endpoint)
	}

	secrets := []string{queuetest.AccountKey, "SharedKey " + queuetest.AccountName}
	for _, endpoint := range endpoints {
		token := queuetest.SAS("events", "ra", time.Now().Add(time.Hour))
		query, _ := url.ParseQuery(token)
		sas := addressOf(storage.WithSAS(endpoint, token))
		secrets = append(secrets, query.Get("sig"))
		for _, target := range []Address{sas, byKey(endpoint)} {
			client, _ := newClient(t, target, 1, 150*time.Millisecond)
			_, probeErr := client.Probe(t.Context(), storage.Send)
			for _, err := range append(sendAll(t.Context(), client, "a"), probeErr) {
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "\n")
				said.WriteString(err.Error())
			}
		}
	}
	require.Contains(t, said.String(), "OUTGOING REQUEST")
	require.Contains(t, said.String(), "certificate signed by unknown authority")
	assert.Zero(t, untrusted.Stats().Requests)
	for _, secret := range secrets {
		assert.NotContains(t, said.String(), secret)
		assert.NotContains(t, said.String(), url.QueryEscape(secret))
	}
}

func TestALeaseIsRenewedWithItsTextAndThenDeleted(t *testing.T) {
	server := standIn(t, queuetest.Behaviour{})
	client, _ := newClient(t, byKey(server.Endpoint), 1, time.Minute)
	const text = "a <&> \"b\"\r\n</MessageText>"
	server.Put("events", text)
	received, err := client.Receive(t.Context(), MaxBatch, time.Minute, nil)
	require.NoError(t, err)
	require.Len(t, received, 1)
	m := received[0]
	assert.Equal(t, text, string(m.Text))
	assert.Equal(t, 1, m.DequeueCount)

	receipt, err := client.Renew(t.Context(), m.ID, m.Receipt, time.Minute)
	require.NoError(t, err)
	assert.Equal(t, []string{text}, server.Remaining("events"))
	require.ErrorIs(t, client.Delete(t.Context(), m.ID, m.Receipt), ErrLeaseLost)
	require.NoError(t, client.Delete(t.Context(), m.ID, receipt))
	assert.Empty(t, server.Remaining("events"))
}
