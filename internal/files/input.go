package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const metaLine, metaPath = "line", "path"

// input is the one reader behind file, csv and stdin.
type input struct {
	config     config
	fs         *service.FS
	ledger     *ledger.Ledger
	skipped    *service.MetricCounter
	files      []*file
	checkpoint *checkpoint

	feed  *feed.Feed[place]
	start sync.Once
	ctx   context.Context
	stop  context.CancelFunc
}

func newInput(config config, resources *service.Resources) *input {
	in := &input{config: config, fs: resources.FS(), ledger: ledger.Of(resources), skipped: resources.Metrics().NewCounter(catalog.MetricRowsSkipped)}
	in.feed = feed.New(in.ledger, in)
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in
}

func (in *input) addPipe(content io.Reader, describe func(*service.Message)) {
	in.files = append(in.files, &file{name: "stdin", account: in.ledger.NewFinite(ledger.UnknownSize), pipe: content, describe: describe})
}

// addPaths fails the run, and not the input's building, so that the inputs beside it still run.
func (in *input) addPaths() {
	var err error
	if path := in.config.checkpoint; path != "" {
		if in.checkpoint, err = openCheckpoint(path, in.config.settings, in.ledger); err != nil {
			in.fail("The checkpoint %s %v", path, err)
			return
		}
	}
	matches, err := findFiles(in.fs, in.config.paths, in.config.deleteOnFinish && in.checkpoint.hasFinishedAFile())
	if err != nil {
		in.fail("%s: %v", fieldPaths, err)
		return
	}
	progress, err := in.checkpoint.resume(matches, in.config.deleteOnFinish)
	if err != nil {
		in.fail("The checkpoint %s %v", in.config.checkpoint, err)
		return
	}
	for i, m := range matches {
		size := m.info.Size()
		if !m.info.Mode().IsRegular() {
			size = ledger.UnknownSize
		}
		f := &file{name: m.path, account: in.ledger.NewFinite(size), progress: progress[i]}
		if f.progress != nil && f.progress.isDone() {
			f.opened = m.info
		}
		in.files = append(in.files, f)
	}
}

// fail reports a fault of the input as a whole, and leaves the checkpoint as it stands.
func (in *input) fail(format string, args ...any) {
	in.checkpoint.abandon()
	whole := in.ledger.NewFinite(0)
	whole.Fail(format, args...)
	whole.End()
}

// keepSaving stops a run that cannot keep its position, since it could not be resumed.
func (in *input) keepSaving() {
	for tick := time.Tick(saveInterval); ; {
		select {
		case <-tick:
		case <-in.ctx.Done():
			return
		}
		if err := in.checkpoint.save(); err != nil {
			in.fail("The checkpoint %s cannot be written: %v", in.config.checkpoint, err)
			in.stop()
			return
		}
	}
}

// Connect reads on a goroutine of its own, so that a silent pipe blocks neither replays nor shutdown.
func (in *input) Connect(context.Context) error {
	in.start.Do(func() {
		go in.readAll()
		if in.checkpoint != nil {
			go in.keepSaving()
		}
	})
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return in.feed.Next(ctx)
}

func (in *input) Close(context.Context) error {
	in.stop()
	return in.checkpoint.close()
}

func (in *input) readAll() {
	defer in.feed.End()
	for _, f := range in.files {
		err := in.read(f)
		if in.ctx.Err() != nil {
			return
		}
		if err != nil {
			f.account.Fail("%s: cannot be read to its end: %v", f.name, err)
		}
		in.checkpoint.change(func() { f.progress.Ended = err == nil })
		f.account.End()
		in.concludeIfDelivered(f)
	}
}

func (in *input) read(f *file) error {
	if f.opened != nil {
		// An earlier run has finished it.
		f.account.Advance(int(f.opened.Size()))
		return nil
	}
	content, err := f.open(in.fs)
	if err != nil {
		return err
	}
	defer content.Close()
	details := service.NewScannerSourceDetails()
	details.SetName(f.name)
	rows, err := in.config.open(io.NopCloser(content), details)
	if err != nil {
		return describeRead(err)
	}
	defer rows.Close(in.ctx)

	var batch []feed.Row[place]
	for count, cost := 0, 0; err == nil && in.ctx.Err() == nil; {
		var messages service.MessageBatch
		messages, err = rows.next(in.ctx)
		for _, message := range messages {
			count++
			if row, isAdmitted := in.admit(f, message, count); isAdmitted {
				batch, cost = append(batch, row), cost+feed.Cost(message)
			}
		}
		if len(batch) > 0 && (len(batch) >= in.config.batchCount || cost >= feed.Window || err != nil) {
			if err := in.feed.Offer(in.ctx, f.account, batch); err != nil {
				return err
			}
			clear(batch)
			batch, cost = batch[:0], 0
		}
	}
	// Only io.EOF itself is a proper end. A scanner wraps it when a file stops too soon.
	if err == io.EOF { //nolint:errorlint // see above
		return nil
	}
	return describeRead(err)
}

func describeRead(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut off (%w); copy it again", err)
	}
	return err
}

// admit reports false for a message that is settled here, and does not go to the engine.
func (in *input) admit(f *file, message *service.Message, count int) (feed.Row[place], bool) {
	if !in.checkpoint.begin(f.progress, count) {
		return feed.Row[place]{}, false
	}
	at := place{file: f, count: count}
	if line, has := message.MetaGetMut(metaLine); !has {
		message.MetaSetMut(metaLine, count)
	} else if _, isLetter := message.MetaGetMut(metaPath); !isLetter {
		// A dead letter's line is that of the file that it first came from.
		at.line, _ = line.(int)
	}

	if !isEmpty(message) {
		f.describe(message)
		return feed.Row[place]{Message: message, Tag: at}, true
	}
	if flaw := message.GetError(); flaw != nil {
		// A dead letter would take the empty message for the real row.
		in.checkpoint.settle(f.progress, count, ledger.Rejected, fault.CodeOf(flaw))
		in.feed.Refuse(f.account, at, ledger.Rejected, flaw)
	} else {
		// Skipped here, since most processors would fail on it.
		in.skipped.Incr(1)
		f.account.Count(ledger.Blank, 1)
		in.checkpoint.settle(f.progress, count, ledger.Blank, "")
	}
	return feed.Row[place]{}, false
}

func isEmpty(message *service.Message) bool {
	if message.HasStructured() {
		return false
	}
	content, err := message.AsBytes()
	return err == nil && len(content) == 0
}

// Wanted implements feed.Input.
func (*input) Wanted(place) bool { return true }

// Failed implements feed.Input. The victims of a wrong or absent destination
// are replayed without end, and the ledger says when to give up on the run.
func (in *input) Failed(at place, err error, tries int) ledger.Fate {
	switch {
	case fault.KindOf(err) == fault.Row:
		in.checkpoint.settle(at.file.progress, at.count, ledger.Rejected, fault.CodeOf(err))
	case in.config.replay && (!feed.IsOtherOutputs(err) || tries < feed.OtherOutputsTries):
		return ledger.Pending
	}
	return ledger.Rejected
}

// Settled implements feed.Input. A row that was rejected through no fault of its own stays open in the checkpoint.
func (in *input) Settled(at place, fate ledger.Fate) {
	if fate.IsDelivered() {
		in.checkpoint.settle(at.file.progress, at.count, fate, "")
	}
	in.concludeIfDelivered(at.file)
}

func (in *input) concludeIfDelivered(f *file) {
	if !f.account.IsDelivered() {
		return
	}
	f.finish.Do(func() {
		deletes := in.config.deleteOnFinish
		if deletes && in.checkpoint != nil {
			deletes = in.checkpoint.finish(f.progress)
		}
		f.conclude(in.fs, deletes)
	})
}
