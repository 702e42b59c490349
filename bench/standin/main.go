// Command standin runs the stand-in for the queue and blob services as a process of its
// own, over TLS on loopback. It prints its endpoints and certificate as JSON, then its counts
// for each line on standard input, and ends when that closes. A line of JSON is a new behaviour.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime/debug"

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
	flag.Parse()
	// It shares the machine with what is being measured, so it spends memory to spare CPU.
	debug.SetGCPercent(2000)
	debug.SetMemoryLimit(2 << 30)
	if err := serve(behaviour); err != nil {
		log.Fatal(err)
	}
}

func serve(behaviour queuetest.Behaviour) error {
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

	out := json.NewEncoder(os.Stdout)
	err = out.Encode(map[string]string{"Endpoint": server.Endpoint, "BlobEndpoint": server.BlobEndpoint, "CertFile": certificate.CertFile})
	for requests := bufio.NewScanner(os.Stdin); err == nil && requests.Scan(); {
		if len(requests.Bytes()) > 0 {
			var next queuetest.Behaviour
			if err := json.Unmarshal(requests.Bytes(), &next); err != nil {
				return err
			}
			server.Set(next)
			server.Blobs.Set(queuetest.Behaviour{Latency: next.Latency, CountOnly: next.CountOnly})
		}
		err = out.Encode(server.Stats())
	}
	return err
}
