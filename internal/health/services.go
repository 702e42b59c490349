package health

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/azqueueconnect/azqueue-connect/internal/blob"
	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

// Services holds the clients of one component.
type Services struct {
	options.Shared
	Queue *queue.Client
	// Blobs is nil without large_rows, and Poison without a poison queue.
	Blobs    *blob.Client
	Poison   *queue.Client
	isReader bool
}

// Open makes the clients for the shared fields, and no request. The queue's address
// is filled in, and so is its timeout if it has none. The observer may be nil.
func Open(shared options.Shared, config queue.Config, observer queue.Observer) (s Services, err error) {
	s.Shared, config.Address, config.Timeout = shared, shared.Address, cmp.Or(config.Timeout, shared.Timeout)
	s.isReader = config.IsReader
	if s.Queue, err = queue.New(config, observer); err != nil || shared.Container == nil {
		return s, err
	}
	s.Blobs, err = blob.New(*shared.Container, shared.Timeout, observer)
	return s, err
}

// Close waits for the sends under way, and drops the connections.
func (s Services) Close() {
	s.Queue.Close()
	if s.Blobs != nil {
		s.Blobs.Close()
	}
	if s.Poison != nil {
		s.Poison.Close()
	}
}

func (s Services) String() string { return s.Address.String() }

// Fetch returns the row that a pointer stands for.
func (s Services) Fetch(ctx context.Context, pointer *wire.Pointer) ([]byte, error) {
	content, err := s.Blobs.Get(ctx, pointer.Blob)
	if err != nil {
		return nil, err
	}
	return content, pointer.Verify(content)
}

const unknownExistence = "unknown, since the credential may not read its properties"

// Check implements catalog.Target.
func (s Services) Check(ctx context.Context) ([]catalog.Finding, error) {
	onQueue, onBlobs := storage.Send, storage.PutBlob
	if s.isReader {
		onQueue, onBlobs = storage.Receive, storage.GetBlob
	}
	properties, err := s.Queue.Probe(ctx, onQueue)
	findings := describeQueue(s.Address.Account(), properties, err)
	if err == nil && s.Poison != nil {
		properties, err = s.Poison.Probe(ctx, storage.Send)
		findings = append(findings, catalog.Finding{Subject: "poison queue", State: describeExistence(properties.Readable, err)})
	}
	if err == nil && s.Blobs != nil {
		var exists bool
		exists, err = s.Blobs.Probe(ctx, onBlobs)
		findings = append(findings, catalog.Finding{Subject: "container", State: describeExistence(exists, err)})
	}
	return findings, err
}

func describeExistence(exists bool, err error) string {
	switch code := fault.CodeOf(err); {
	case code == fault.QueueNotFound, code == fault.ContainerNotFound:
		return "missing"
	case err != nil:
		return "unknown"
	case exists:
		return "exists"
	}
	return unknownExistence
}

func describeQueue(account storage.Account, properties queue.Properties, err error) []catalog.Finding {
	endpoint, credential, exists := "reachable", "good", describeExistence(properties.Readable, err)
	switch {
	case err == nil && properties.Readable:
		exists += ", with about " + english.Plural(properties.Depth, "message", "")
	case err == nil:
		credential = "genuine"
	case fault.CodeOf(err) == fault.QueueNotFound:
	case fault.CodeOf(err) == fault.AuthFailed:
		credential = "bad"
		// An Entra ID failure comes before any request to the endpoint.
		if account.UsesEntra() {
			endpoint = "unknown"
		}
	default:
		endpoint, credential = "not usable", "unknown"
	}

	findings := []catalog.Finding{{Subject: "endpoint", State: endpoint}, {Subject: "credential", State: credential}, {Subject: "queue", State: exists}}
	if !account.UsesSAS() {
		return findings
	}
	expires := "unknown, since the token leaves it to a stored policy"
	if expiry, known := account.SASExpiry(); known {
		expires = fmt.Sprintf("%s (%s)", expiry.Format(time.RFC3339), humanize.Time(expiry))
	}
	return append(findings, catalog.Finding{Subject: "SAS expiry", State: expires})
}
