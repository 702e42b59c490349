package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

var down = queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.ResetBefore: 1}}

func (b *bench) measure(j job) result {
	server := b.startStandIn()
	defer server.stop()
	if j.reads && j.beside == nil && j.rows.count > 0 {
		b.run(job{rows: j.rows, fields: j.fields}, server)
	}
	j.queue.CountOnly = !j.reads || j.program == move
	return b.run(j, server)
}

// best runs the jobs in turns, and returns each one's result with the least CPU.
// A shared machine only ever adds time, so the lowest is the truest.
func (b *bench) best(jobs ...job) []result {
	lowest := make([]result, len(jobs))
	for turn := range b.turns {
		for i, j := range jobs {
			if r := b.measure(j); turn == 0 || r.cpu < lowest[i].cpu {
				lowest[i] = r
			}
		}
	}
	return lowest
}

func (b *bench) run(j job, server *standIn) result {
	before := server.set(j.queue)
	setup := b.prepare(j, server)
	defer setup.close()
	if j.beside != nil {
		other := b.prepare(*j.beside, server)
		defer other.close()
		check(other.process.Start())
		defer func() { _, _ = other.process.Process.Kill(), other.process.Wait() }()
	}

	var output bytes.Buffer
	process, began := setup.process, time.Now()
	process.Stderr = &output
	check(process.Start())
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	if j.profile != "" {
		go saveProfile(j.profile)
	}
	var outageBegins, outageEnds <-chan time.Time
	if j.outage > 0 {
		outageBegins, outageEnds = time.After(time.Second), time.After(time.Second+j.outage)
	}
	isOver := func() bool {
		switch {
		case j.stopAfter > 0 && time.Since(began) >= j.stopAfter:
			return true
		case j.reads && j.program != receive && j.program != move:
			return before.Stored > 0 && server.stats().Deleted >= before.Stored
		}
		return setup.isConsumed != nil && setup.isConsumed()
	}

	r, stopped := result{job: j}, false
	for ticks := time.Tick(25 * time.Millisecond); ; {
		select {
		case <-outageBegins:
			server.set(down)
		case <-outageEnds:
			server.set(j.queue)
		case <-ticks:
			r.peakMB = max(r.peakMB, peakMB(process.Process.Pid))
			if !stopped && isOver() {
				r.Stats, stopped = server.stats(), true
				check(process.Process.Kill())
			}
		case err := <-exited:
			r.wall, r.cpu = time.Since(began), process.ProcessState.UserTime()+process.ProcessState.SystemTime()
			if !stopped {
				r.Stats = server.stats()
			}
			if r.asked = r.Requests - before.Requests; !stopped && (err != nil || j.program != preview && r.asked == 0) {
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
