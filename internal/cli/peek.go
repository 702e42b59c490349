package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

func peekCommand() *cli.Command {
	return &cli.Command{
		Name:      "peek",
		Usage:     "Print up to 32 messages that wait in each queue of a config",
		ArgsUsage: "CONFIG",
		Description: `Prints each message on a line, decoded if the config says base64, and the queue's
depth on standard error. Removes and hides nothing. The credential must be allowed to read.

  azqueue-connect peek config/json_connection_string.yaml
  azqueue-connect peek --json config/text_shared_key.yaml`,
		Flags:  append(configFlags(), jsonFlag()),
		Action: peek,
	}
}

func peek(c *cli.Context) error {
	destinations, err := findDestinations(c)
	if err != nil {
		return err
	}
	out, seen := newPrinter(c.App.Writer, wantsJSON(c)), map[string]bool{}
	for _, d := range destinations {
		if address := d.config.Queue.Address.String(); !seen[address] {
			seen[address] = true
			if failed := errors.Join(peekOne(c.Context, d, out, c.App.ErrWriter), out.flush()); failed != nil {
				fmt.Fprintf(c.App.ErrWriter, "%s: %v\n", d.name, failed)
				err = errAlreadySaid
			}
		}
	}
	return err
}

func peekOne(ctx context.Context, d destination, out *printer, notes io.Writer) error {
	client, err := queue.New(d.config.Queue, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	messages, err := client.Peek(ctx)
	if err != nil {
		return err
	}
	properties, err := client.Properties(ctx)
	if err != nil {
		return err
	}

	depth := "unknown"
	if properties.Readable {
		depth = fmt.Sprint(properties.Depth)
	}
	fmt.Fprintf(notes, "%s: depth %s, showing %d\n", d.name, depth, len(messages))
	for i, message := range messages {
		text, err := d.encoder.Decode([]byte(message))
		if err != nil || !out.canShow(text) {
			fmt.Fprintf(notes, "message %d is not base64 of text, so it is shown as it is stored\n", i+1)
			text = []byte(message)
		}
		out.print(text)
	}
	return nil
}
