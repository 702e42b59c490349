// Package blob stores and fetches the rows that are too large for a queue message.
// It knows nothing of the engine, and its errors hold no credential.
package blob

import (
	"bytes"
	"context"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// MaxInFlight is the most requests worth having under way. Blobs are large, so bandwidth binds before latency does.
const MaxInFlight = 32

// probeName is no row's blob. Asking for it shows whether the container exists, even to a container's own SAS.
const probeName = "probe"

// Client works on one container. It is safe for concurrent use. It makes an SDK client for
// each blob, since the SDK's client for a container would link megabytes of Apache Arrow.
type Client struct {
	storage *storage.Client
	address string
	// key is nil unless the SDK is to sign with it.
	key *blob.SharedKeyCredential
}

// New makes no request. The observer may be nil.
func New(address storage.Resource, timeout time.Duration, observer storage.Observer) (*Client, error) {
	account, err := storage.NewClient(storage.Config{Resource: address, Connections: MaxInFlight, Timeout: timeout, Observer: observer})
	if err != nil {
		return nil, err
	}
	c := &Client{storage: account, address: address.String()}
	if name, key, signs := address.Account().SharedKey(); signs {
		if c.key, err = blob.NewSharedKeyCredential(name, key); err != nil {
			return nil, account.Redact(err)
		}
	}
	return c, nil
}

// do makes a request about one blob.
func (c *Client) do(ctx context.Context, call storage.Call, name string, request func(context.Context, *blockblob.Client) error) *storage.Failure {
	address := c.address + "/" + url.PathEscape(name)
	options := &blockblob.ClientOptions{ClientOptions: c.storage.SDKOptions()}
	return c.storage.Do(ctx, call, func(ctx context.Context) (err error) {
		var sdk *blockblob.Client
		if c.key != nil {
			sdk, err = blockblob.NewClientWithSharedKeyCredential(address, c.key, options)
		} else {
			sdk, err = blockblob.NewClientWithNoCredential(address, options)
		}
		if err != nil {
			return err
		}
		return request(ctx, sdk)
	})
}

// Probe checks the endpoint, the credential and the container for the given work, and changes
// nothing. It reports false if the credential may not see whether the container exists.
func (c *Client) Probe(ctx context.Context, work *storage.Operation) (exists bool, _ error) {
	failed := c.do(ctx, storage.Call{Operation: storage.InspectContainer}, probeName, func(ctx context.Context, sdk *blockblob.Client) error {
		_, err := sdk.GetProperties(ctx, nil)
		return err
	})
	exists = failed == nil || failed.Cause == storage.NoBlob
	if !exists && failed.Cause != storage.Forbidden {
		return false, failed.Err()
	}
	return exists, c.storage.CheckSAS(work)
}

// Put returns nil only once the service has stored the content.
func (c *Client) Put(ctx context.Context, name string, content []byte) error {
	return c.do(ctx, storage.Call{Operation: storage.PutBlob}, name, func(ctx context.Context, sdk *blockblob.Client) error {
		_, err := sdk.Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), nil)
		return err
	}).Err()
}

// Get returns a blob's content.
func (c *Client) Get(ctx context.Context, name string) (content []byte, _ error) {
	failed := c.do(ctx, storage.Call{Operation: storage.GetBlob, Body: &content}, name, func(ctx context.Context, sdk *blockblob.Client) error {
		_, err := sdk.DownloadStream(ctx, nil)
		return err
	})
	return content, failed.Err()
}

// Close drops the connections. No request may be under way.
func (c *Client) Close() { c.storage.Close() }
