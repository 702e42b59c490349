// Package output registers azure_queue_storage_seatunnel, a Benthos and
// Redpanda Connect output that sends rows to Azure Queue Storage. It exports
// nothing, and registers no other component. Import it in a custom build:
//
//	import _ "github.com/azqueueconnect/azqueue-connect/output"
package output

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

func init() {
	catalog.Note(service.RegisterBatchOutput(catalog.QueueComponent, sink.Spec(), sink.Build))
}
