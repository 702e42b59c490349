// Package queue stores texts in an Azure storage queue, or says why it could
// not: credentials, transport, retries and pacing. It knows nothing of rows or
// of the engine. Every error from a request is a *fault.Error, free of credentials.
package queue

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Config says where to send, and within which limits.
type Config struct {
	Target      Target
	MaxInFlight int
	// Timeout bounds one message's send, retries included.
	Timeout time.Duration
	// TTLSeconds is -1 for never, and 0 for the service's default.
	TTLSeconds int32

	// identityTransport lets tests stand in for Entra ID and the metadata service.
	identityTransport policy.Transporter
}

// Observer hears of a client's work. Its methods are called concurrently.
type Observer interface {
	// Sending is called with 1 when a send takes a slot, and -1 when it leaves.
	Sending(delta int64)
	// Stored is called with the time that a successful send took.
	Stored(latency time.Duration)
	Retrying(reason Reason, detail string)
}

// Client sends to one queue. It is safe for concurrent use.
type Client struct {
	config    Config
	observer  Observer
	sdk       *azqueue.QueueClient
	transport transport
	redactor  redactor
	pacer     *pacer

	// Each sender goroutine is one slot.
	sends   chan send
	senders sync.WaitGroup
	start   sync.Once

	born time.Time
	// lastStored is the time after born at which a send last succeeded.
	lastStored atomic.Int64
	// lastFault explains a timeout to a message that never got to try.
	lastFault atomic.Pointer[string]
}

// New makes no request. The observer may be nil if nothing will be sent.
func New(config Config, observer Observer) (*Client, error) {
	target := config.Target
	transport, err := newTransport(target.endpoint, config.MaxInFlight)
	if err != nil {
		return nil, err
	}
	c := &Client{
		config:    config,
		observer:  observer,
		transport: transport,
		redactor:  newRedactor(target.secrets()),
		pacer:     newPacer(),
		sends:     make(chan send),
		born:      time.Now(),
	}
	if c.sdk, err = c.newSDK(); err != nil {
		return nil, errors.New(c.redactor.clean(err.Error()))
	}
	return c, nil
}

func (c *Client) newSDK() (*azqueue.QueueClient, error) {
	target := c.config.Target
	guard := &guard{transport: c.transport, redactor: c.redactor}
	options := &azqueue.ClientOptions{
		Transport:       guard,
		PerCallPolicies: []policy.Policy{envelopePolicy{}},
		// Our retry layer is the only one.
		Retry:     policy.RetryOptions{MaxRetries: -1},
		Telemetry: policy.TelemetryOptions{Disabled: true},
	}

	switch {
	case target.key != nil:
		credential, err := azqueue.NewSharedKeyCredential(target.key.account, target.key.key)
		if err != nil {
			return nil, err
		}
		return azqueue.NewQueueClientWithSharedKeyCredential(target.String(), credential, options)
	case target.sas != nil:
		guard.sasQuery = target.sas.values.Encode()
	default:
		bearer, err := newBearerPolicy(*target.entra, c.config.identityTransport, c.redactor)
		if err != nil {
			return nil, err
		}
		options.PerRetryPolicies = []policy.Policy{bearer}
	}
	return azqueue.NewQueueClientWithNoCredential(target.String(), options)
}

// Close waits for the sends under way. No call may follow it or run beside it.
func (c *Client) Close() {
	close(c.sends)
	c.senders.Wait()
	c.transport.CloseIdleConnections()
}

// fail is the only place where the package makes an error of a failure, so
// that redaction does not depend on each caller.
func (c *Client) fail(ctx context.Context, f failure) error {
	switch {
	case f.code != "":
	case ctx.Err() != nil:
		f.code, f.detail = fault.Timeout, "the output stopped before the service answered; raise shutdown_timeout to give sends longer"
	default:
		f.code, f.detail = fault.Timeout, "gave up on "+c.config.Target.String()+": "+f.detail+"; check the endpoint and the network, or raise operation_timeout_ms"
	}
	return &fault.Error{Code: f.code, Detail: c.redactor.redact(f.detail)}
}
