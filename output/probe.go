package output

import (
	"context"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

const (
	probeInterval = time.Second
	// repeatInterval is how often an unchanged fault goes back to the engine,
	// which logs every error from Connect.
	repeatInterval = 30 * time.Second
)

// probe is the start-up check. The engine runs it from one goroutine, again and
// again until it passes.
type probe struct {
	client  *queue.Client
	board   *sink.Board
	timeout time.Duration

	began    time.Time
	lastCode fault.Code
}

// run returns a new fault at once, so that the log and /ready show it. It keeps
// probing through one that is already known.
func (p *probe) run(ctx context.Context) error {
	called := time.Now()
	if p.began.IsZero() {
		p.began = called
		p.board.Post(p, sink.Status{Timeout: p.timeout})
	}
	for {
		_, err := p.client.Probe(ctx, queue.Sending)
		if err == nil {
			p.board.Post(p, sink.Status{Timeout: p.timeout, Started: true})
			return nil
		}
		code := fault.CodeOf(err)
		status := sink.Status{Timeout: p.timeout, ProbeErr: err, HopelessAt: p.began.Add(p.timeout)}
		if code.Kind() == fault.Destination {
			status.HopelessAt = called
		}
		p.board.Post(p, status)

		if code != p.lastCode || time.Since(called) >= repeatInterval {
			p.lastCode = code
			return err
		}
		select {
		case <-time.After(probeInterval):
		case <-ctx.Done():
			return err
		}
	}
}
