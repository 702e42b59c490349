// Package input registers azure_queue_storage_seatunnel, a Benthos and
// Redpanda Connect input that reads rows from Azure Queue Storage. It exports
// nothing, and registers no other component. Import it in a custom build:
//
//	import _ "github.com/azqueueconnect/azqueue-connect/input"
package input

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/source"
)

func init() {
	catalog.AddInput(source.Entry)
	catalog.Note(service.RegisterBatchInput(catalog.QueueComponent, source.Spec(), source.Build))
}
