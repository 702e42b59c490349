package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// job is one measurement: what runs, on which rows, against what kind of queue.
type job struct {
	program program
	rows    rows
	// via is "file" by default, and "csv" for a CSV file.
	via string
	// credential is "connection_string" by default.
	credential string
	// fields are added to our output's.
	fields     string
	processors string

	latency time.Duration
	cap     int
	// stopAfter ends the job before its rows do.
	stopAfter time.Duration
	// twice runs two processes side by side.
	twice bool
}

type program int

const (
	binary program = iota
	preview
	customBuild
	defaultBaseline
	pooledBaseline
)

func (j job) as(p program) job {
	j.program = p
	return j
}

type result struct {
	queuetest.Stats
	rows      int
	cpu, wall time.Duration
	// peakMB is 0 where the system does not tell.
	peakMB int
}

func (r result) cpuPerRow() float64 { return float64(r.cpu.Microseconds()) / float64(r.rows) }

func (r result) perSecond() float64 { return float64(r.Stored) / r.Busy.Seconds() }

func (r result) refusedShare() float64 { return float64(r.Throttled) / float64(r.Sends) }

// standIn is the stand-in's process.
type standIn struct {
	Endpoint, CertFile string
	process            *exec.Cmd
	requests           io.WriteCloser
	replies            *json.Decoder
}

func (b *bench) startStandIn(j job) *standIn {
	s := &standIn{process: exec.Command(filepath.Join(b.folder, "standin"), "-count-only", "-latency", j.latency.String(), "-cap", strconv.Itoa(j.cap))}
	s.requests, s.replies = must(s.process.StdinPipe()), json.NewDecoder(must(s.process.StdoutPipe()))
	check(s.process.Start())
	check(s.replies.Decode(s))
	return s
}

func (s *standIn) stats() (stats queuetest.Stats) {
	must(fmt.Fprintln(s.requests))
	check(s.replies.Decode(&stats))
	return stats
}

func (s *standIn) stop() {
	check(s.requests.Close())
	check(s.process.Wait())
}

func (b *bench) measure(j job) result {
	server := b.startStandIn(j)
	defer server.stop()
	setup := b.prepare(j, server)
	defer setup.close()

	var output bytes.Buffer
	process := setup.command()
	process.Stderr = &output
	if j.twice {
		second := setup.command()
		check(second.Start())
		defer func() { _, _ = second.Process.Kill(), second.Wait() }()
	}
	began := time.Now()
	check(process.Start())
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()

	r, stopped := result{rows: j.rows.count}, false
	for ticks := time.Tick(25 * time.Millisecond); ; {
		select {
		case <-ticks:
			r.peakMB = max(r.peakMB, peakMB(process.Process.Pid))
			if !stopped && (j.stopAfter > 0 && time.Since(began) >= j.stopAfter || setup.isConsumed != nil && setup.isConsumed()) {
				r.Stats, stopped = server.stats(), true
				check(process.Process.Kill())
			}
		case err := <-exited:
			r.wall, r.cpu = time.Since(began), process.ProcessState.UserTime()+process.ProcessState.SystemTime()
			if !stopped {
				r.Stats = server.stats()
			}
			if !stopped && (err != nil || j.program != preview && r.Stored == 0) {
				log.Panicf("%+v failed: %v\n%s", j, err, &output)
			}
			return r
		}
	}
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMB asks Linux. The figure from wait would include this process's memory at the time of the fork.
func peakMB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := highWaterMark.FindSubmatch(status); found != nil {
		return must(strconv.Atoi(string(found[1]))) * 1024 / 1e6
	}
	return 0
}
