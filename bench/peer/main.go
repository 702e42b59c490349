// Command peer is the plain engine with the benchmark's baselines, which are the
// most direct components there are on the SDK. It has our output too, as a build
// that imports nothing else of ours would.
package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/azqueueconnect/azqueue-connect/output"
)

const pooledConnections = 100

func main() {
	spec := service.NewConfigSpec().Fields(service.NewStringField("connection_string"), service.NewStringField("tuning"))
	service.MustRegisterOutput("baseline", spec, newSender)
	service.MustRegisterBatchInput("baseline", spec, newReader)
	service.RunCLI(context.Background())
}

// baseline is what the sender and the reader share. Its tuning is "stock", "tuned" or "pooled".
type baseline struct {
	client *azqueue.QueueClient
	tuning string
}

func newBaseline(parsed *service.ParsedConfig) (baseline, error) {
	connectionString, textErr := parsed.FieldString("connection_string")
	tuning, tuningErr := parsed.FieldString("tuning")
	options := &azqueue.ClientOptions{}
	if tuning == "pooled" {
		options.Transport = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: pooledConnections, MaxConnsPerHost: pooledConnections}}
	}
	client, err := azqueue.NewQueueClientFromConnectionString(connectionString, "events", options)
	return baseline{client, tuning}, errors.Join(textErr, tuningErr, err)
}

func (baseline) Connect(context.Context) error { return nil }
func (baseline) Close(context.Context) error   { return nil }
