// Command standin runs the stand-in for the queue and blob services as a process of its
// own, over TLS on loopback. It prints its endpoints and certificate as JSON,
// then its counts for each line on standard input, and ends when that closes.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"runtime/debug"
	"strings"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func main() {
	behaviour := queuetest.Behaviour{}
	flag.DurationVar(&behaviour.Latency, "latency", 0, "the time before each reply")
	flag.Float64Var(&behaviour.Cap, "cap", 0, "the most requests a second, or 0 for no cap")
	flag.Float64Var(&behaviour.CapKiB, "cap-kib", 0, "the most KiB put or got a second, or 0 for no cap")
	flag.BoolVar(&behaviour.CountOnly, "count-only", false, "keep no message or blob that is sent")
	flag.Func("faults", `each fault's share of the requests, as in {"busy":0.05,"reset_after":0.01}`, func(text string) error {
		return json.Unmarshal([]byte(text), &behaviour.Faults)
	})
	var load preload
	flag.StringVar(&load.file, "preload-file", "", "a file whose lines are put in the queue at the start, one a message")
	flag.IntVar(&load.count, "preload", 0, "how many messages to preload, going round the lines, or 0 for each line once")
	flag.StringVar(&load.queue, "preload-queue", "events", "the queue to preload")
	flag.Parse()
	// It shares the machine with what is being measured, so it spends memory to spare CPU.
	debug.SetGCPercent(2000)
	debug.SetMemoryLimit(2 << 30)
	if err := serve(behaviour, load); err != nil {
		log.Fatal(err)
	}
}

// preload is what a queue holds at the start.
type preload struct {
	file, queue string
	count       int
}

func (p preload) into(server *queuetest.StandIn) error {
	if p.file == "" && p.count == 0 {
		return nil
	}
	if p.file == "" {
		return errors.New("-preload needs -preload-file")
	}
	content, err := os.ReadFile(p.file)
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	for left := cmp.Or(p.count, len(lines)); left > 0; left -= len(lines) {
		server.Put(p.queue, lines[:min(left, len(lines))]...)
	}
	return nil
}

func serve(behaviour queuetest.Behaviour, load preload) error {
	folder, err := os.MkdirTemp("", "standin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	certificate, err := queuetest.NewCertificate(folder)
	if err != nil {
		return err
	}
	server := queuetest.StartStandIn(certificate, behaviour)
	defer server.Stop()
	server.Blobs.Set(queuetest.Behaviour{Latency: behaviour.Latency, CountOnly: behaviour.CountOnly})
	if err := load.into(server); err != nil {
		return err
	}

	out := json.NewEncoder(os.Stdout)
	err = out.Encode(map[string]string{"Endpoint": server.Endpoint, "BlobEndpoint": server.BlobEndpoint, "CertFile": certificate.CertFile})
	for requests := bufio.NewScanner(os.Stdin); err == nil && requests.Scan(); {
		err = out.Encode(server.Stats())
	}
	return err
}
