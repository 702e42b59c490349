package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/files"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

const flagSideEffects = "allow-side-effects"

func (p program) previewCommand() *cli.Command {
	return &cli.Command{
		Name:      "preview",
		Usage:     "Print the messages that rows would become",
		ArgsUsage: "CONFIG",
		Description: `Applies the config's processors and routing, and prints each message's exact
text on a line. Rows are read as the config's file or csv input would read
them, and otherwise as lines. Rejections go to standard error and make the
exit status 1. Nothing is changed.

  echo '{"name":"alice","age":30}' | azqueue-connect preview stream.yaml
  head -n 20 export.csv | azqueue-connect preview --json stream.yaml`,
		Flags: append([]cli.Flag{
			jsonFlag(),
			&cli.BoolFlag{Name: flagSideEffects, Usage: "also run processors that reach outside, such as http and command", DisableDefaultText: true},
		}, configFlags()...),
		Action: p.preview,
	}
}

func (p program) preview(c *cli.Context) error {
	var stop context.CancelFunc
	c.Context, stop = context.WithCancel(c.Context)
	defer stop()
	out := newPrinter(stdout, c.Bool(flagJSON))
	var found, rejected atomic.Bool
	d := &dryRun{
		source: files.Substitute{Content: os.Stdin},
		newOutput: func(config sink.Config, resources *service.Resources) (service.BatchOutput, error) {
			found.Store(true)
			encoder, err := sink.NewEncoder(config, resources.Logger())
			return &previewOutput{encoder: encoder, out: out, rejected: &rejected, stop: stop, open: map[int32]*gathered{}}, err
		},
	}
	if !c.Bool(flagSideEffects) {
		d.newImpure = func(name string) (service.Processor, error) {
			return nil, fmt.Errorf("the %s processor may change something outside this preview; add --%s to run it all the same", name, flagSideEffects)
		}
	}

	err, printErr := p.dryRun(c, d), out.flush()
	switch {
	case errors.Is(printErr, syscall.EPIPE), err == nil && rejected.Load():
		return errAlreadySaid
	case err == nil && !found.Load():
		return fmt.Errorf("the config has no %s output", catalog.QueueComponent)
	case printErr != nil:
		return printErr
	}
	return err
}

// previewOutput prints what the real output would send. The engine gives it one batch at a time.
type previewOutput struct {
	discard
	encoder *sink.Encoder
	out     *printer
	// rejected is for a row that the ledger does not know.
	rejected *atomic.Bool
	stop     func()
	// open holds the rows that wait to be packed, for each delay.
	open map[int32]*gathered
}

type gathered struct {
	texts [][]byte
	size  int
}

func (p *previewOutput) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	for i, message := range batch {
		row, err := p.encoder.Row(batch, i)
		switch {
		case errors.Is(err, payload.ErrBlank):
		case err != nil:
			if !ledger.TicketOf(message).Failed(err) {
				sayLine(err.Error())
				p.rejected.Store(true)
			}
		case row.NeedsBlob:
			_, pointer := p.encoder.Pointer(row.Text)
			p.out.print(pointer)
		case p.encoder.Pack:
			p.gather(row)
		default:
			p.out.print(row.Message)
		}
	}
	if p.out.hasFailed() {
		p.stop()
	}
	return nil
}

func (p *previewOutput) gather(row sink.Row) {
	if p.open[row.DelaySeconds] == nil {
		p.open[row.DelaySeconds] = new(gathered)
	}
	g := p.open[row.DelaySeconds]
	g.texts, g.size = append(g.texts, row.Text), g.size+len(row.Text)
	for len(g.texts) > 0 && p.encoder.IsEnough(len(g.texts), g.size) {
		p.printOne(g)
	}
}

func (p *previewOutput) printOne(g *gathered) {
	message, taken := p.encoder.Fill(g.texts)
	p.out.print(message)
	for _, text := range g.texts[:taken] {
		g.size -= len(text)
	}
	g.texts = slices.Delete(g.texts, 0, taken)
}

func (p *previewOutput) Close(context.Context) error {
	for _, delay := range slices.Sorted(maps.Keys(p.open)) {
		for g := p.open[delay]; len(g.texts) > 0; {
			p.printOne(g)
		}
	}
	return nil
}
