package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/files"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
)

const (
	watchInterval = 50 * time.Millisecond
	// settleTime lets the sends under way end before a run is cut off, so that its totals are true.
	settleTime = 2 * time.Second
	// signalEcho covers wrappers such as timeout(1), which signal both the process and its group.
	signalEcho = 200 * time.Millisecond
)

var errInterrupted = errors.New("interrupted")

// supervisor ends a run over files that cannot succeed, where the engine would
// wait for ever, and gives the verdict on it.
type supervisor struct {
	run    *files.Run
	stderr io.Writer
	cutOff context.CancelFunc

	// inStreamsMode keeps one stream's trouble from ending the others.
	inStreamsMode bool
	board         *sink.Board
	began         time.Time
	finished      chan struct{}
	watcher       sync.WaitGroup
	lastCall      sync.Once
	// cause is why the run ended early. It belongs to the watcher until that ends.
	cause         error
	interruptedAt time.Time
}

func newSupervisor(run *files.Run, stderr io.Writer, cutOff context.CancelFunc) *supervisor {
	return &supervisor{run: run, stderr: stderr, cutOff: cutOff, finished: make(chan struct{})}
}

func (s *supervisor) hooks() []service.CLIOptFunc {
	return []service.CLIOptFunc{
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error {
			s.inStreamsMode = c.Command.Name == "streams"
			return nil
		}),
		service.CLIOptOnConfigParse(func(parsed *service.ParsedConfig) error {
			s.board = sink.BoardOf(parsed.Resources())
			return buildOutputResources(parsed, false)
		}),
		service.CLIOptOnStreamStart(func(*service.RunningStreamSummary) error {
			s.began = time.Now()
			signals := make(chan os.Signal, 2)
			signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
			s.watcher.Go(func() { s.watch(signals) })
			return nil
		}),
	}
}

func (s *supervisor) watch(signals <-chan os.Signal) {
	progress := newProgress(s.stderr, s.began)
	defer progress.clear()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()

	for {
		select {
		case <-s.finished:
			return
		case <-signals:
			s.interrupt()
		case <-ticker.C:
			totals := s.run.Totals()
			progress.show(totals)
			s.judge(totals)
		}
	}
}

// interrupt leaves the first signal to the engine, which drains. A second says not to wait.
func (s *supervisor) interrupt() {
	if s.cause == nil {
		s.cause, s.interruptedAt = errInterrupted, time.Now()
	} else if time.Since(s.interruptedAt) > signalEcho {
		s.cutOff()
	}
}

func (s *supervisor) judge(totals files.Totals) {
	if s.cause == nil && !s.inStreamsMode {
		if s.cause = s.hopeless(totals); s.cause != nil {
			s.run.Halt()
		}
	}
	switch {
	case s.cause == nil:
	case errors.Is(s.cause, errInterrupted):
		// An output that never started has nothing to drain, but the engine would wait for it.
		if s.isProbing() {
			s.cutOffSoon()
		}
	case fault.KindOf(s.cause) == fault.Retryable || s.board.Writing.Load() == 0:
		s.cutOff()
	default:
		s.cutOffSoon()
	}
}

func (s *supervisor) cutOffSoon() {
	s.lastCall.Do(func() { time.AfterFunc(settleTime, s.cutOff) })
}

func (s *supervisor) isProbing() bool {
	return s.board.Writing.Load() == 0 && slices.ContainsFunc(s.board.Statuses(), func(status sink.Status) bool { return !status.Started })
}

// hopeless returns the reason to stop waiting, if there is one.
func (s *supervisor) hopeless(totals files.Totals) error {
	if totals.Inputs == 0 {
		return nil
	}
	failedAnyway := totals.IsComplete() && !totals.Succeeded()
	var longestTimeout time.Duration
	for _, status := range s.board.Statuses() {
		if status.ProbeErr != nil && (failedAnyway || time.Now().After(status.HopelessAt)) {
			return status.ProbeErr
		}
		longestTimeout = max(longestTimeout, status.Timeout)
	}
	// A row's first timeout took one operation timeout, so an outage ends the run within three.
	setback := s.run.WorstSetback()
	if setback.Err != nil && (fault.KindOf(setback.Err) == fault.Destination || time.Since(setback.Since) > longestTimeout*3/2) {
		return setback.Err
	}
	return nil
}

// finish prints the closing line of a run over files, and reports whether the exit status may be 0.
func (s *supervisor) finish() bool {
	close(s.finished)
	s.watcher.Wait()
	totals := s.run.Totals()
	if s.began.IsZero() || totals.Inputs == 0 {
		return true
	}
	if errors.Is(s.cause, errInterrupted) && totals.IsComplete() {
		s.cause = nil
	}
	if s.cause != nil && !errors.Is(s.cause, errInterrupted) {
		fmt.Fprintln(s.stderr, terminal.Escape(s.cause.Error()))
	}
	fmt.Fprintln(s.stderr, terminal.Escape(closingLine(totals, s.board, s.cause, time.Since(s.began))))
	return s.cause == nil && totals.Succeeded()
}
