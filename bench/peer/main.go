// Command peer is a custom build of the engine, with the engine's own inputs.
// It has our output, and the benchmark's baseline: the most direct output
// there is, which hands each message's bytes to the SDK.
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

func main() {
	spec := service.NewConfigSpec().Fields(service.NewStringField("connection_string"), service.NewBoolField("pooled"))
	service.MustRegisterOutput("baseline", spec, newBaseline)
	service.RunCLI(context.Background())
}

func newBaseline(parsed *service.ParsedConfig, _ *service.Resources) (service.Output, int, error) {
	connectionString, textErr := parsed.FieldString("connection_string")
	pooled, poolErr := parsed.FieldBool("pooled")
	if err := errors.Join(textErr, poolErr); err != nil {
		return nil, 0, err
	}
	senders, options := 64, &azqueue.ClientOptions{}
	if pooled {
		senders = 100
		options.Transport = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	}
	client, err := azqueue.NewQueueClientFromConnectionString(connectionString, "events", options)
	return baseline{client}, senders, err
}

type baseline struct{ client *azqueue.QueueClient }

func (baseline) Connect(context.Context) error { return nil }
func (baseline) Close(context.Context) error   { return nil }

func (b baseline) Write(ctx context.Context, message *service.Message) error {
	text, err := message.AsBytes()
	if err == nil {
		_, err = b.client.EnqueueMessage(ctx, string(text), nil)
	}
	return err
}
