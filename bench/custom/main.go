// Command custom is the README's custom build, for the benchmark.
package main

import (
	"os"

	"github.com/azqueueconnect/azqueue-connect/cli"
)

func main() { os.Exit(cli.Main()) }
