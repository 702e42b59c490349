package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/feed"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

// foreignTries bounds the replays of a row that another output refuses, to
// about three seconds. Such an error does not say whether waiting would help.
const foreignTries = 6

type scanFunc func(source io.ReadCloser, name string) (codec.DeprecatedFallbackStream, error)

// input is the one reader behind file, csv and stdin.
type input struct {
	run            *Run
	files          *service.FS
	sources        []*source
	scan           scanFunc
	batchCount     int
	deleteOnFinish bool
	replay         bool
	skipped        *service.MetricCounter
	// describe adds metadata to a row of standard input.
	describe func(*service.Message)

	feed  *feed.Feed[*row]
	start sync.Once
	ctx   context.Context
	stop  context.CancelFunc
}

func newInput(run *Run, parsed *service.ParsedConfig, resources *service.Resources, batchCount int, scan scanFunc) (_ service.BatchInput, err error) {
	in := &input{run: run, scan: scan, batchCount: batchCount, describe: func(*service.Message) {}}
	if in.replay, err = parsed.FieldBool(service.AutoRetryNacksToggleFieldName); err != nil {
		return nil, err
	}
	if parsed.Contains(fieldPaths) && !run.options.OnlyStdin {
		patterns, pathsErr := parsed.FieldStringList(fieldPaths)
		in.deleteOnFinish, err = parsed.FieldBool(fieldDeleteOnFinish)
		if err = errors.Join(pathsErr, err); err != nil {
			return nil, err
		}
		// The input is left empty and not refused, since a sequence deadlocks on a child that cannot be built.
		if in.sources, err = findSources(resources.FS(), patterns); err != nil {
			run.fail(err.Error())
		}
	} else {
		in.sources = run.claimStdin()
	}
	return in.open(resources), nil
}

// NewLinesInput returns an input of the lines of standard input, to which describe adds metadata.
func NewLinesInput(run *Run, resources *service.Resources, describe func(*service.Message)) service.BatchInput {
	lines := openFunc(func(text io.Reader) nextFunc { return newLineReader(text, "", maxRowBytes, false).next })
	return (&input{run: run, sources: run.claimStdin(), scan: lines.scan, batchCount: 1, describe: describe}).open(resources)
}

func (in *input) open(resources *service.Resources) *input {
	in.files, in.skipped = resources.FS(), resources.Metrics().NewCounter(sink.MetricRowsSkipped)
	in.feed = feed.New(in)
	in.feed.Elastic = true
	in.ctx, in.stop = context.WithCancel(context.Background())
	in.run.expect(in.sources)
	return in
}

// Connect reads on a goroutine of its own, so that a silent pipe blocks neither replays nor shutdown.
func (in *input) Connect(context.Context) error {
	in.start.Do(func() { go in.readAll() })
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return in.feed.Next(ctx)
}

func (in *input) Close(context.Context) error {
	in.stop()
	return nil
}

func (in *input) readAll() {
	defer in.feed.End()
	for _, source := range in.sources {
		err := in.read(source)
		if in.ctx.Err() != nil {
			return
		}
		in.finish(source, in.run.endOfSource(source, err))
	}
}

func (in *input) read(source *source) error {
	content, describe := in.run.options.Stdin, in.describe
	if !source.isStdin {
		file, err := in.files.Open(source.name)
		if err != nil {
			return err
		}
		defer file.Close()
		content, describe = file, fileMetadata(source.name, file)
	}

	scanner, err := in.scan(io.NopCloser(countingReader{bufio.NewReaderSize(content, readSize), &in.run.bytesRead}), source.name)
	if err != nil {
		return describeRead(err)
	}
	defer scanner.Close(in.ctx)

	var batch []feed.Row[*row]
	for number := 1; err == nil; {
		var messages service.MessageBatch
		messages, _, err = scanner.NextBatch(in.ctx)
		for _, message := range messages {
			if tag := in.admit(source, message, number); tag != nil {
				describe(message)
				batch = append(batch, feed.Row[*row]{Message: message, Tag: tag})
			}
			number++
		}
		if len(batch) >= in.batchCount || len(batch) > 0 && err != nil {
			if err := in.feed.Offer(in.ctx, batch); err != nil {
				return err
			}
			batch = nil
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

// fileMetadata boxes the values once, and not for each row.
func fileMetadata(name string, file fs.File) func(*service.Message) {
	var modified time.Time
	if info, err := file.Stat(); err == nil {
		modified = info.ModTime().UTC()
	}
	var path, unix, text any = name, modified.Unix(), modified.Format(time.RFC3339)
	return func(message *service.Message) {
		message.MetaSetMut("path", path)
		message.MetaSetMut("mod_time_unix", unix)
		message.MetaSetMut("mod_time", text)
	}
}

// admit returns nil for a message that is settled here and does not go to the engine.
func (in *input) admit(source *source, message *service.Message, number int) *row {
	tag, isEmpty := &row{source: source, number: number, flaw: sink.FlawOf(message)}, false
	if !message.HasStructured() {
		data, _ := message.AsBytes()
		isEmpty = len(data) == 0
	}
	// Skipped here, since most processors would fail on it.
	if isEmpty && message.GetError() == nil {
		in.skipped.Incr(1)
		in.run.skip()
		return nil
	}

	if line, has := message.MetaGetMut(sink.MetaLine); has {
		tag.number, tag.isLine = line.(int)
	} else {
		message.MetaSetMut(sink.MetaLine, number)
	}
	in.run.track(tag)
	// A fallback would take the empty message for the real row.
	if isEmpty && tag.flaw != nil {
		in.run.settle(tag, tag.flaw.Err)
		return nil
	}
	return tag
}

// Wanted implements feed.Source.
func (in *input) Wanted(*row) bool { return !in.run.halted.Load() }

// Settle implements feed.Source. It replays the victims of a wrong or absent
// destination without end, and leaves it to the run's supervisor to give up.
func (in *input) Settle(tag *row, err error, tries int) (replay bool) {
	if err == nil && tag.flaw != nil && !tag.flaw.WasRejected() {
		err = tag.flaw.Err
	}
	if err != nil {
		switch fault.KindOf(err) {
		case fault.Other:
			replay = in.replay && tries < foreignTries
		case fault.Destination, fault.Retryable:
			in.run.setBack(tag, err)
			replay = in.replay
		}
	}
	if !replay {
		in.finish(tag.source, in.run.settle(tag, err))
	}
	return replay
}

func (in *input) finish(source *source, allAcknowledged bool) {
	if allAcknowledged && in.deleteOnFinish {
		if err := in.files.Remove(source.name); err != nil {
			in.run.fail(fmt.Sprintf("%s: was delivered, but not deleted: %v", source.name, err))
		}
	}
}
