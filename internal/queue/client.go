// Package queue sends, receives, renews and deletes the messages of an Azure
// storage queue, at the pace that the queue accepts. It knows nothing of rows or
// of the engine, and its errors hold no credential.
package queue

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// Config says which queue to use, and within which limits.
type Config struct {
	Address Address
	// MaxInFlight bounds the sends under way.
	MaxInFlight int
	// Timeout bounds one operation, retries included.
	Timeout time.Duration
	// TTLSeconds is -1 for never, and 0 for the service's default.
	TTLSeconds int32
	// IsReader is true for a client that is to receive.
	IsReader bool

	// identityTransport lets tests stand in for Entra ID and the metadata service.
	identityTransport policy.Transporter
}

// Observer hears of a client's work. Its methods are called concurrently.
type Observer interface {
	// Sending is called with 1 when a send takes a slot, and -1 when it leaves.
	Sending(delta int64)
	// Stored is called with the time that a successful send took.
	Stored(latency time.Duration)
	storage.Observer
}

// Client works on one queue. It is safe for concurrent use, and needs no lock.
type Client struct {
	config   Config
	observer Observer
	storage  *storage.Client
	sdk      *azqueue.QueueClient

	// Each sender goroutine holds one of the slots from when it is first needed until Close.
	slots   chan struct{}
	sends   chan send
	senders sync.WaitGroup

	sending, receiving, renewing, deleting *lane

	born time.Time
	// lastStored is the time after born at which a send last succeeded.
	lastStored atomic.Int64
}

// New makes no request. The observer may be nil if nothing will be sent.
func New(config Config, observer Observer) (*Client, error) {
	account, err := storage.NewClient(storage.Config{
		Resource:          config.Address.Resource,
		Connections:       config.MaxInFlight,
		Timeout:           config.Timeout,
		Observer:          observer,
		IdentityTransport: config.identityTransport,
	})
	if err != nil {
		return nil, err
	}
	sdk, err := newSDK(config.Address, &azqueue.ClientOptions{ClientOptions: account.SDKOptions(envelopePolicy{})})
	if err != nil {
		return nil, account.Redact(err)
	}
	pacer := newPacer(config.IsReader)
	return &Client{
		config:    config,
		observer:  observer,
		storage:   account,
		sdk:       sdk,
		slots:     make(chan struct{}, config.MaxInFlight),
		sends:     make(chan send),
		sending:   pacer.newLane(),
		receiving: pacer.newLane(),
		renewing:  pacer.newLane(),
		deleting:  pacer.newLane(),
		born:      time.Now(),
	}, nil
}

func newSDK(address Address, options *azqueue.ClientOptions) (*azqueue.QueueClient, error) {
	name, key, signs := address.Account().SharedKey()
	if !signs {
		return azqueue.NewQueueClientWithNoCredential(address.String(), options)
	}
	credential, err := azqueue.NewSharedKeyCredential(name, key)
	if err != nil {
		return nil, err
	}
	return azqueue.NewQueueClientWithSharedKeyCredential(address.String(), credential, options)
}

// Close waits for the sends under way. No call may follow it or run beside it.
func (c *Client) Close() {
	close(c.sends)
	c.senders.Wait()
	c.storage.Close()
}
