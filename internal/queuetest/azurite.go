// Package queuetest starts queue and blob services on loopback for the tests, the demo
// and the benchmark: Azurite, Microsoft's emulator, which proves authentication
// and round trips; and a stand-in of our own, which is strict about XML and can
// be slow, busy or broken.
package queuetest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const azuriteVersion = "3.37.0"

// launcher runs Azurite and exits when its standard input closes, so that it
// never outlives the process that started it, however that one ends.
const launcher = `process.stdin.on("end", () => process.exit()).resume(); require(process.argv[1])`

// Azurite is a running emulator of the queue and blob services that keeps everything in memory.
type Azurite struct {
	Account
	process *exec.Cmd
	stdin   io.Closer
}

// StartAzurite installs Azurite into the user's cache if it is missing, telling
// progress, and starts it on free ports. With a certificate it serves https,
// and accepts bearer tokens as well.
func StartAzurite(progress io.Writer, certificate *Certificate) (*Azurite, error) {
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("%s was not found, and the Azurite emulator needs it; install Node.js 26 or later, with npm, from https://nodejs.org", program)
		}
	}
	home, err := InstallFromNPM(progress, "azurite-"+azuriteVersion, "azurite@"+azuriteVersion)
	if err != nil {
		return nil, fmt.Errorf("installing Azurite: %w", err)
	}

	process := exec.Command("node", "-e", launcher, "--", filepath.Join(home, "node_modules", "azurite", "dist", "src", "azurite.js"),
		"--inMemoryPersistence", "--silent", "--disableTelemetry",
		// The blob SDK asks for a later version of the API than Azurite knows.
		"--skipApiVersionCheck")
	for _, service := range []string{"blob", "queue", "table"} {
		process.Args = append(process.Args, "--"+service+"Host", "127.0.0.1", "--"+service+"Port", "0")
	}
	if certificate != nil {
		process.Args = append(process.Args, "--oauth", "basic", "--cert", certificate.CertFile, "--key", certificate.KeyFile)
	}
	process.Dir, process.Stderr = home, progress
	stdin, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}

	azurite := &Azurite{process: process, stdin: stdin}
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = process.Process.Kill() })
	defer giveUp.Stop()
	addresses := map[string]string{}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if service, address, found := strings.Cut(lines.Text(), " service is successfully listening at "); found {
			addresses[service] = address
		}
		// The table service, which nothing here uses, starts last.
		if len(addresses) == 3 {
			azurite.Account = newAccount(addresses["Azurite Queue"], addresses["Azurite Blob"], certificate)
			return azurite, nil
		}
	}
	azurite.Stop()
	return nil, errors.New("the Azurite emulator ended before it listened")
}

// CreateContainer makes an empty container.
func (a *Azurite) CreateContainer(ctx context.Context, name string) error {
	_, err := a.Container(name).Create(ctx, nil)
	return err
}

// Stop ends the emulator, and all its queues and blobs with it.
func (a *Azurite) Stop() {
	_ = a.stdin.Close()
	_ = a.process.Wait()
}
