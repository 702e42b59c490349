package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

func (p program) peekCommand() *cli.Command {
	return &cli.Command{
		Name:      "peek",
		Usage:     "Print up to 32 messages that wait in a queue",
		ArgsUsage: "CONFIG | --queue NAME",
		Description: `Prints each message on a line, with base64, gzip and large rows undone as the
config says, and the queue's depth on standard error. It removes and hides
nothing.

  azqueue-connect peek --queue orders
  azqueue-connect peek --json stream.yaml`,
		Flags:  slices.Concat([]cli.Flag{queueFlag("a queue to look into, in place of a config"), jsonFlag()}, encodingFlags(), configFlags()),
		Action: p.peek,
	}
}

func (p program) peek(c *cli.Context) error {
	targets, err := p.findTargets(c)
	if err != nil {
		return err
	}
	out, seen := newPrinter(stdout, c.Bool(flagJSON)), map[string]bool{}
	for _, t := range targets {
		defer t.Close()
		services, isQueue := t.Target.(health.Services)
		if !isQueue || seen[t.String()] {
			continue
		}
		seen[t.String()] = true
		if failed := errors.Join(peekOne(c.Context, t.name, services, out), out.flush()); failed != nil {
			sayLine(fmt.Sprintf("%s: %v", t.name, failed))
			err = errAlreadySaid
		}
	}
	return err
}

func peekOne(ctx context.Context, name string, services health.Services, out *printer) error {
	messages, err := services.Queue.Peek(ctx)
	if err != nil {
		return err
	}
	properties, err := services.Queue.Properties(ctx)
	if err != nil {
		return err
	}
	depth := "unknown"
	if properties.Readable {
		depth = fmt.Sprint(properties.Depth)
	}
	sayLine(fmt.Sprintf("%s: depth %s, showing %d", name, depth, len(messages)))

	codec := wire.New(services.Wire)
	for i, message := range messages {
		text, pointer, err := codec.Decode(message.Text)
		if pointer != nil {
			text, err = services.Fetch(ctx, pointer)
		}
		if err == nil && out.asJSON {
			err = checkText(text)
		}
		if err != nil {
			sayLine(fmt.Sprintf("message %d is shown as it is stored: %v", i+1, err))
			text = message.Text
		}
		out.print(text)
	}
	return nil
}
