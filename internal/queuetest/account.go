package queuetest

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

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
	Endpoint    string
	certificate *Certificate
}

func newAccount(address string, certificate *Certificate) Account {
	return Account{Endpoint: address + "/" + AccountName, certificate: certificate}
}

// ConnectionString returns one with the account's key.
func (a Account) ConnectionString() string {
	return fmt.Sprintf("AccountName=%s;AccountKey=%s;QueueEndpoint=%s;", AccountName, AccountKey, a.Endpoint)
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

func credential() *azqueue.SharedKeyCredential {
	credential, err := azqueue.NewSharedKeyCredential(AccountName, AccountKey)
	if err != nil {
		panic(err)
	}
	return credential
}

// Queue is a consumer's view of a queue, through the SDK alone.
type Queue struct{ *azqueue.QueueClient }

// Queue makes no request.
func (a Account) Queue(name string) Queue {
	transport := &http.Transport{DisableKeepAlives: true}
	if a.certificate != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: a.certificate.Pool(), MinVersion: tls.VersionTLS12}
	}
	options := &azqueue.ClientOptions{Transport: &http.Client{Transport: transport}}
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
