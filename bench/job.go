package main

import (
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// job is one measurement: what runs, on which rows, against what kind of queue.
type job struct {
	program program
	rows    rows
	// reads is true for a job that empties a queue. Our output fills that first, with the same fields.
	reads bool
	// via is "stdin", "batches" or "kafka", and by default the file itself. batch is the size for "batches".
	via   string
	batch int
	// credential is "connection_string" by default.
	credential string
	// fields are added to our component's, and flags to a command's.
	fields, processors string
	flags              []string
	checkpoints        bool
	// outputs is the number of queues over which the rows are spread, if more than one.
	outputs int

	queue queuetest.Behaviour
	// outage is how long the queue is down, after its first second.
	outage time.Duration
	// stopAfter ends the job before its rows do.
	stopAfter time.Duration
	// beside runs at the same time, in a process of its own. A reader then starts on an empty queue.
	beside *job
	// profile is the path for a CPU profile, or "".
	profile string
}

type program string

const (
	binary      program = ""
	preview     program = "preview"
	send        program = "send"
	receive     program = "receive"
	move        program = "move"
	customBuild program = "custom"
	outputOnly  program = "peer"

	stock  program = "stock"
	tuned  program = "tuned"
	pooled program = "pooled"
)

func (p program) isBaseline() bool { return p == stock || p == tuned || p == pooled }

func (j job) as(p program) job {
	j.program = p
	return j
}

func (j job) times(factor float64) job {
	j.rows = j.rows.times(factor)
	return j
}

type result struct {
	queuetest.Stats
	job job
	// asked counts the requests of the job itself, without those that filled its queue.
	asked     int
	cpu, wall time.Duration
	// peakMB is 0 where the system does not tell.
	peakMB int
}

func (r result) cpuPerRow() float64 { return float64(r.cpu.Microseconds()) / float64(r.job.rows.count) }

// perSecond counts messages: those deleted for a reader, and otherwise those stored.
func (r result) perSecond() float64 {
	if r.job.reads {
		return float64(r.Deleted) / r.Draining.Seconds()
	}
	return float64(r.Stored) / r.Busy.Seconds()
}

// rowsPerSecond is for a job that ran to its end.
func (r result) rowsPerSecond() float64 {
	return r.perSecond() * float64(r.job.rows.count) / float64(r.Stored)
}

func (r result) refusedShare() float64 { return float64(r.Throttled) / float64(r.asked) }
