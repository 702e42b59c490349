package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// standIn is the stand-in's process.
type standIn struct {
	queuetest.Account
	CertFile string
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func (b *bench) startStandIn() *standIn {
	s := &standIn{process: exec.Command(filepath.Join(b.folder, "standin"))}
	s.requests, s.replies = must(s.process.StdinPipe()), json.NewDecoder(must(s.process.StdoutPipe()))
	check(s.process.Start())
	check(s.replies.Decode(s))
	return s
}

func (s *standIn) ask(line []byte) (stats queuetest.Stats) {
	must(fmt.Fprintf(s.requests, "%s\n", line))
	check(s.replies.Decode(&stats))
	return stats
}

func (s *standIn) stats() queuetest.Stats { return s.ask(nil) }

// set returns the counts so far.
func (s *standIn) set(behaviour queuetest.Behaviour) queuetest.Stats {
	return s.ask(must(json.Marshal(behaviour)))
}

func (s *standIn) stop() {
	check(s.requests.Close())
	check(s.process.Wait())
}
