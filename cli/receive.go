package cli

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

// drainLease is short, so that the messages of a command that was killed soon show again. It is renewed meanwhile.
const drainLease = 30

func (p program) receiveCommand() *cli.Command {
	return &cli.Command{
		Name:      "receive",
		Usage:     "Print a queue's messages, and delete them",
		ArgsUsage: "--queue NAME",
		Description: `Prints each message's text on a line, and deletes the message once that is
written. It ends when the queue is empty. To look without deleting, use peek.

  azqueue-connect receive --queue orders > orders.jsonl
  azqueue-connect receive --queue orders --pack --gzip > orders.jsonl

` + credentialsHelp,
		Flags: slices.Concat([]cli.Flag{
			queueFlag("the queue to empty"),
			jsonFlag(),
			&cli.BoolFlag{Name: flagPack, Usage: "messages hold many rows; print each row on a line", DisableDefaultText: true},
		}, encodingFlags(), builtFlags()),
		Action: p.receive,
	}
}

// drainedQueue returns the fields of an input that empties the queue of --queue.
func drainedQueue(c *cli.Context) (fields, shortcut, error) {
	if c.NArg() > 0 {
		return nil, shortcut{}, usageError(c, "this command takes only flags")
	}
	queue, err := queueFields(c, flagQueue)
	if err != nil {
		return nil, shortcut{}, err
	}
	queue["stop_when_empty"], queue["visibility_timeout_seconds"] = true, drainLease
	if !c.Bool(flagPack) {
		queue["format"] = "raw"
	}
	return queue, shortcut{service.GlobalEnvironment().GetInputConfig, catalog.QueueComponent, []fields{queue}}, nil
}

func (p program) receive(c *cli.Context) error {
	queue, short, err := drainedQueue(c)
	if err != nil {
		return err
	}
	config := newBuiltConfig(fields{catalog.QueueComponent: queue}, fields{catalog.StdoutOutput: fields{flagJSON: c.Bool(flagJSON)}})
	// The engine logs to standard output, which is for the rows.
	config.root["logger"], config.shortcuts = fields{"level": "OFF"}, []shortcut{short}

	s := newSupervisor()
	s.console.elsewhere = "written"
	return p.runCommand(c, config, s, nil,
		missingQueueCure, "mend --"+flagQueue,
		"set format, message_encoding and compression as", "give --pack, --gzip and --base64 as",
		"set message_encoding as", "give --gzip and --base64 as",
		"set compression as", "give --gzip as",
	)
}
