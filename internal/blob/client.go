// Package blob stores and fetches the rows that are too large for a queue message.
// It knows nothing of the engine, and its errors hold no credential.
package blob

import (
	"bytes"
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// MaxInFlight is the most requests worth having under way. Blobs are large, so bandwidth binds before latency does.
const MaxInFlight = 32

// Client works on one container. It is safe for concurrent use.
type Client struct {
	storage *storage.Client
	sdk     *container.Client
}

// New makes no request. The observer may be nil.
func New(address storage.Resource, timeout time.Duration, observer storage.Observer) (*Client, error) {
	account, err := storage.NewClient(storage.Config{Resource: address, Connections: MaxInFlight, Timeout: timeout, Observer: observer})
	if err != nil {
		return nil, err
	}
	sdk, err := newSDK(address, &container.ClientOptions{ClientOptions: account.SDKOptions()})
	if err != nil {
		return nil, account.Redact(err)
	}
	return &Client{storage: account, sdk: sdk}, nil
}

func newSDK(address storage.Resource, options *container.ClientOptions) (*container.Client, error) {
	name, key, signs := address.Account().SharedKey()
	if !signs {
		return container.NewClientWithNoCredential(address.String(), options)
	}
	credential, err := container.NewSharedKeyCredential(name, key)
	if err != nil {
		return nil, err
	}
	return container.NewClientWithSharedKeyCredential(address.String(), credential, options)
}

// Probe checks the endpoint, the credential and the container for the given work, and changes
// nothing. It reports false if the credential may not see whether the container exists.
func (c *Client) Probe(ctx context.Context, work *storage.Operation) (exists bool, _ error) {
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.InspectContainer}, func(ctx context.Context) error {
		_, err := c.sdk.GetProperties(ctx, nil)
		return err
	})
	if failed != nil && failed.Cause != storage.Forbidden {
		return false, failed.Err()
	}
	return failed == nil, c.storage.CheckSAS(work)
}

// Put returns nil only once the service has stored the content.
func (c *Client) Put(ctx context.Context, name string, content []byte) error {
	return c.storage.Do(ctx, storage.Call{Operation: storage.PutBlob}, func(ctx context.Context) error {
		_, err := c.sdk.NewBlockBlobClient(name).Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), nil)
		return err
	}).Err()
}

// Get returns a blob's content.
func (c *Client) Get(ctx context.Context, name string) (content []byte, _ error) {
	failed := c.storage.Do(ctx, storage.Call{Operation: storage.GetBlob, Body: &content}, func(ctx context.Context) error {
		_, err := c.sdk.NewBlobClient(name).DownloadStream(ctx, nil)
		return err
	})
	return content, failed.Err()
}

// Close drops the connections. No request may be under way.
func (c *Client) Close() { c.storage.Close() }
