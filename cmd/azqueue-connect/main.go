// Command azqueue-connect moves rows through Azure Queue Storage. It is a custom
// build like any other, with our Kafka input and Prometheus exporter added.
//
//go:debug x509sslcertoverrideplatform=0
package main

import (
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended" // zstd

	"github.com/azqueueconnect/azqueue-connect/cli"
	_ "github.com/azqueueconnect/azqueue-connect/internal/kafka"
	_ "github.com/azqueueconnect/azqueue-connect/internal/prometheus"
)

func main() { os.Exit(cli.Main()) }
