// Command demo starts Azurite, sends a CSV file to a queue in it, and receives
// the rows again. Run it from the repository's root.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const samplePath = "config/sample.csv"

func main() {
	if err := demo(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo() error {
	sample, err := os.ReadFile(samplePath)
	if err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	azurite, err := queuetest.StartAzurite(os.Stderr, nil)
	if err != nil {
		return err
	}
	defer azurite.Stop()
	fmt.Printf("Azurite, Microsoft's emulator, is at %s.\n\n$ cat %s\n%s", azurite.Endpoint, samplePath, sample)

	for _, line := range []string{
		"send " + samplePath + " --queue people --create-queue --set column_types.age=int",
		"receive --queue people",
	} {
		fmt.Printf("\n$ azqueue-connect %s\n", line)
		command := exec.Command("go", append([]string{"run", "./cmd/azqueue-connect"}, strings.Fields(line)...)...)
		// The endpoint too, so that none of the user's own variables can lead to a real account.
		command.Env = append(os.Environ(), "AZURE_STORAGE_CONNECTION_STRING="+azurite.ConnectionString(), "AZURE_STORAGE_SERVICE_ENDPOINT="+azurite.Endpoint)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return err
		}
	}
	return nil
}
