package queuetest

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	blobsas "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2/sas"
)

// The emulator's account, which Microsoft publishes. It is written out here, and
// not taken from the product, so that the tests check the product's copy.
const (
	AccountName = "devstoreaccount1"
	AccountKey  = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
	// WrongKey is well formed, and no account's.
	WrongKey = "d3Jvbmcga2V5ID4+PiA/Pz8gd3Jvbmcga2V5ID4+PiA/Pz8gd3Jvbmcga2V5Lg=="
)

// Account is a storage account on loopback.
type Account struct {
	// Endpoint is the queue service's address.
	Endpoint, BlobEndpoint string
	certificate            *Certificate
}

func newAccount(queueAddress, blobAddress string, certificate *Certificate) Account {
	return Account{Endpoint: queueAddress + "/" + AccountName, BlobEndpoint: blobAddress + "/" + AccountName, certificate: certificate}
}

// ConnectionString returns one with the account's key.
func (a Account) ConnectionString() string {
	text := fmt.Sprintf("AccountName=%s;AccountKey=%s;QueueEndpoint=%s;", AccountName, AccountKey, a.Endpoint)
	if a.BlobEndpoint != "" {
		text += "BlobEndpoint=" + a.BlobEndpoint + ";"
	}
	return text
}

// SAS returns a token for one queue, with permissions such as "a" or "ra".
func SAS(queue, permissions string, expiry time.Time) string {
	values := sas.QueueSignatureValues{QueueName: queue, Permissions: permissions, ExpiryTime: expiry.UTC()}
	signed, err := values.SignWithSharedKey(credential())
	if err != nil {
		panic(err)
	}
	return signed.Encode()
}

// ContainerSAS returns a token for one container, with permissions such as "w" or "rcw".
func ContainerSAS(name, permissions string, expiry time.Time) string {
	values := blobsas.BlobSignatureValues{ContainerName: name, Permissions: permissions, ExpiryTime: expiry.UTC()}
	signed, err := values.SignWithSharedKey(blobCredential())
	if err != nil {
		panic(err)
	}
	return signed.Encode()
}

// AccountSAS returns a token for every queue and container. Each SDK signs one only for its own service.
func AccountSAS(permissions string, expiry time.Time) string {
	query := url.Values{"sv": {"2025-01-05"}, "ss": {"bq"}, "srt": {"sco"}, "sp": {permissions}, "se": {expiry.UTC().Format(time.RFC3339)}}
	query.Set("sig", sign(AccountKey, signedSAS(query, "", "")))
	return query.Encode()
}

func blobCredential() *container.SharedKeyCredential {
	credential, err := container.NewSharedKeyCredential(AccountName, AccountKey)
	if err != nil {
		panic(err)
	}
	return credential
}

func credential() *azqueue.SharedKeyCredential {
	credential, err := azqueue.NewSharedKeyCredential(AccountName, AccountKey)
	if err != nil {
		panic(err)
	}
	return credential
}

// HTTPClient returns a client that trusts the account's certificate, and keeps no connection.
func (a Account) HTTPClient() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true}
	if a.certificate != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: a.certificate.Pool(), MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport}
}

// Container returns the SDK's client for a container, and makes no request.
func (a Account) Container(name string) *container.Client {
	options := &container.ClientOptions{Transport: a.HTTPClient()}
	client, err := container.NewClientWithSharedKeyCredential(a.BlobEndpoint+"/"+name, blobCredential(), options)
	if err != nil {
		panic(err)
	}
	return client
}

// Queue is a consumer's view of a queue, through the SDK alone.
type Queue struct{ *azqueue.QueueClient }

// Queue makes no request.
func (a Account) Queue(name string) Queue {
	options := &azqueue.ClientOptions{Transport: a.HTTPClient()}
	client, err := azqueue.NewQueueClientWithSharedKeyCredential(a.Endpoint+"/"+name, credential(), options)
	if err != nil {
		panic(err)
	}
	return Queue{client}
}

// Receive returns the texts of all visible messages, and hides them for an hour.
func (q Queue) Receive(ctx context.Context) ([]string, error) {
	options := &azqueue.DequeueMessagesOptions{NumberOfMessages: new(int32(32)), VisibilityTimeout: new(int32(3600))}
	var texts []string
	for {
		reply, err := q.DequeueMessages(ctx, options)
		if err != nil || len(reply.Messages) == 0 {
			return texts, err
		}
		for _, message := range reply.Messages {
			texts = append(texts, *message.MessageText)
		}
	}
}
