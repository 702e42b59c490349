package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/survey"
)

const (
	watchInterval = 50 * time.Millisecond
	// settleTime lets the requests under way end before a run is cut off, so that its totals are true.
	settleTime = 2 * time.Second
	// lastWait is how long an engine that was cut off may take to return.
	lastWait = 3 * time.Second
	// signalEcho covers wrappers such as timeout(1), which signal both the process and its group.
	// It is also the time that the engine may take, after a stream's start, to listen for signals.
	signalEcho = 200 * time.Millisecond
	// stuckTime is how long a sequence may be between two inputs.
	stuckTime = 5 * time.Second
)

var (
	errInterrupted   = errors.New("interrupted")
	errStuckSequence = errors.New("the sequence cannot build its next input; mend what the log says of it")
)

// supervisor runs the engine once. It surveys the config first, ends a run that cannot succeed,
// where the engine would wait for ever, and gives the exit status that the ledger calls for.
type supervisor struct {
	console *console
	// adapt, if set, has the last word on the plan, before anything is built.
	adapt func(*survey.Plan, *survey.Resources, *ledger.Reporter)

	// The engine's goroutine sets these, and then sends on started.
	invocation  invocation
	hasProblems bool
	ledger      *ledger.Ledger
	plan        survey.Plan
	signals     chan os.Signal
	started     chan *service.RunningStreamSummary

	// The rest belongs to the goroutine in run. cause is why the run is ending early.
	cause                       error
	began, causedAt, cutOffFrom time.Time
}

func newSupervisor() *supervisor {
	return &supervisor{console: newConsole(), signals: make(chan os.Signal, 2), started: make(chan *service.RunningStreamSummary)}
}

func (s *supervisor) hooks() []service.CLIOptFunc {
	return []service.CLIOptFunc{
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error {
			if s.invocation = readInvocation(c); s.invocation.command == "lint" {
				problems, _ := s.invocation.surveyFiles(new(survey.Resources))
				for _, problem := range problems {
					sayLine(problem)
				}
				s.hasProblems = problems != nil
			}
			return nil
		}),
		service.CLIOptOnConfigParse(s.prepare),
		service.CLIOptOnStreamStart(func(stream *service.RunningStreamSummary) error {
			s.started <- stream
			return nil
		}),
	}
}

func (s *supervisor) prepare(parsed *service.ParsedConfig) (err error) {
	var resources survey.Resources
	if s.plan, err = s.invocation.plan(parsed, &resources); err != nil {
		return err
	}
	reporter := ledger.Reporter{Say: s.console.say, MostRows: ledger.UsualMostRows}
	if s.adapt != nil {
		s.adapt(&s.plan, &resources, &reporter)
	}
	if s.plan.Route.Queues == "" && s.console.elsewhere == usualElsewhere {
		s.console.elsewhere = "delivered or filtered"
	}
	s.ledger = ledger.Of(parsed.Resources())
	s.ledger.Supervise(s.plan.Route, reporter)
	// Before any row is read, so that no signal can end the process without a verdict.
	signal.Notify(s.signals, os.Interrupt, syscall.SIGTERM)
	return buildOutputs(parsed.Resources(), s.plan.OutputResources)
}

// run returns the exit status, and has then said why it is not 0.
func (s *supervisor) run(ctx context.Context, options []service.CLIOptFunc) int {
	ctx, cutOff := context.WithCancel(ctx)
	defer cutOff()
	defer signal.Stop(s.signals)
	ended := make(chan int, 1)
	go func() {
		status, err := service.RunCLIToCode(ctx, slices.Concat(options, s.hooks())...)
		if err != nil && !errors.Is(err, errAlreadySaid) {
			say(s.console.reword.Replace(err.Error()))
		}
		ended <- status
	}()

	select {
	case status := <-ended:
		if s.hasProblems {
			return 1
		}
		return status
	case stream := <-s.started:
		s.began = time.Now()
		status := s.watch(ctx, cutOff, stream, ended)
		if !s.conclude() {
			return cmp.Or(status, 1)
		}
		return status
	}
}

// watch returns when the engine has, or when it has been cut off and does not.
func (s *supervisor) watch(ctx context.Context, cutOff func(), stream *service.RunningStreamSummary, ended <-chan int) (status int) {
	var gaveUp <-chan error
	// In streams mode one stream's trouble must not end the others.
	if s.invocation.command != "streams" {
		gaveUp = s.ledger.GaveUp()
	}
	isStuck := func() bool { return false }
	if s.plan.HasSequence {
		isStuck = watchSequence(ctx, stream)
	}

	for tick := time.Tick(watchInterval); ; {
		select {
		case status := <-ended:
			// The engine hears a signal too, and may have been quicker.
			if len(s.signals) > 0 {
				s.interrupt()
			}
			return status
		case <-s.signals:
			s.interrupt()
		case err := <-gaveUp:
			s.giveUp(err)
		case <-tick:
			totals := s.ledger.Totals()
			s.console.showProgress(s.plan, totals, time.Since(s.began))
			if isStuck() {
				s.giveUp(errStuckSequence)
			}
			if s.isDue(totals) {
				cutOff()
			}
			if !s.cutOffFrom.IsZero() && time.Since(s.cutOffFrom) > lastWait {
				return 0
			}
		}
	}
}

// watchSequence relies on a sequence holding its lock, which its status needs too, while it tries to build an input.
func watchSequence(ctx context.Context, stream *service.RunningStreamSummary) (isStuck func() bool) {
	var askedAt atomic.Pointer[time.Time]
	go func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
			askedAt.Store(new(time.Now()))
			stream.ConnectionStatuses()
		}
	}()
	return func() bool {
		at := askedAt.Load()
		return at != nil && time.Since(*at) > stuckTime
	}
}

func (s *supervisor) giveUp(err error) {
	if s.cause == nil {
		s.cause, s.causedAt = err, time.Now()
		s.ledger.Halt()
	}
}

// interrupt leaves the first signal to the engine, which drains. A second says not to wait.
func (s *supervisor) interrupt() {
	if s.cause == nil {
		s.cause, s.causedAt = errInterrupted, time.Now()
		s.ledger.Halt()
	} else if time.Since(s.causedAt) > signalEcho && s.cutOffFrom.IsZero() {
		s.cutOffFrom = time.Now()
	}
}

// isDue reports whether to cut the engine off.
func (s *supervisor) isDue(totals ledger.Totals) bool {
	if s.cause == nil || !s.cutOffFrom.IsZero() {
		return s.cause != nil
	}
	waited := time.Since(s.causedAt)
	isDue := waited >= settleTime || waited >= watchInterval && totals.Writing == 0
	if errors.Is(s.cause, errInterrupted) {
		// The engine would wait for an output that never started, and for ever after a signal that came too early for it.
		mayHaveMissed := s.causedAt.Sub(s.began) < signalEcho
		isDue = waited >= settleTime && totals.Writing == 0 && (totals.Unstarted > 0 || mayHaveMissed)
	}
	if isDue {
		s.cutOffFrom = time.Now()
	}
	return isDue
}

// conclude prints the closing line of a run that has one of our inputs, and reports whether the status may be 0.
func (s *supervisor) conclude() bool {
	totals := s.ledger.Totals()
	isInterrupted := errors.Is(s.cause, errInterrupted)
	end := ending{Totals: totals, elapsed: time.Since(s.began), isInterrupted: isInterrupted, hasQueue: s.plan.Route.Queues != ""}
	if s.cause != nil {
		end.unopened = max(0, s.plan.Inputs-totals.Inputs)
		end.mayBeBuffered = s.plan.Route.Buffered && totals.Fates[ledger.Elsewhere] > 0
	}
	if !isInterrupted {
		end.cause = s.cause
	}
	if totals.Inputs == 0 && end.unopened == 0 && end.cause == nil {
		return true
	}
	s.console.close(end, s.plan.HasCheckpoint)
	return end.succeeded()
}
