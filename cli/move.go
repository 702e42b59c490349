package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

const (
	flagTo        = "to"
	flagToAccount = "to-connection-string-env"
)

func (p program) moveCommand() *cli.Command {
	return &cli.Command{
		Name:      "move",
		Usage:     "Move a queue's messages to another queue",
		ArgsUsage: "--queue NAME --to NAME",
		Description: `Keeps each text byte for byte, and deletes a message only once the other
queue has it. It ends when the first queue is empty. A moved message never
expires, unless you set ttl.

  azqueue-connect move --queue orders-poison --to orders
  azqueue-connect move -q orders --to orders --to-connection-string-env NEW

` + credentialsHelp,
		Flags: slices.Concat([]cli.Flag{
			queueFlag("the queue to empty"),
			&cli.StringFlag{Name: flagTo, Usage: "`NAME` of the queue to fill"},
			&cli.StringFlag{Name: flagToAccount, Usage: "`VARIABLE` with the connection string of that queue's own account"},
			&cli.BoolFlag{Name: flagCreateQueue, Usage: "create the queue to fill if it is missing", DisableDefaultText: true},
		}, builtFlags()),
		Action: p.move,
	}
}

var variableName = regexp.MustCompile(`^\w+$`)

func (p program) move(c *cli.Context) error {
	from, fromShortcut, err := drainedQueue(c)
	if err != nil {
		return err
	}
	to, err := queueFields(c, flagTo)
	if err != nil {
		return err
	}
	if name := c.String(flagToAccount); c.IsSet(flagToAccount) {
		if !variableName.MatchString(name) || !isSet(name) {
			return fmt.Errorf("--%s takes the name of an environment variable that is set, and not its value", flagToAccount)
		}
		to = connectionStringIn(variable(name))
		to["queue_name"] = c.String(flagTo)
	}
	// The default of seven days would end a message that was meant to last.
	to["format"], to["ttl"] = "raw", "never"

	config := newBuiltConfig(fields{catalog.QueueComponent: from}, fields{catalog.QueueComponent: to})
	config.shortcuts = []shortcut{outputShortcut(to), fromShortcut}
	prepare := func() error {
		if err := refuseSameQueue(from, to); err != nil || !c.Bool(flagCreateQueue) {
			return err
		}
		return createQueue(c.Context, to)
	}
	return p.runCommand(c, config, newSupervisor(), prepare,
		"/"+c.String(flagTo)+"; "+missingQueueCure, "/"+c.String(flagTo)+"; add --"+flagCreateQueue+", or mend --"+flagTo,
		missingQueueCure, "mend --"+flagQueue,
	)
}

func refuseSameQueue(from, to fields) error {
	// The spellings of one address that can be told without a request.
	plain := strings.NewReplacer("https://", "", "http://", "", ":443/", "/", ":80/", "/", "localhost", "127.0.0.1", ".privatelink.", ".")
	var addresses []string
	for _, queue := range []fields{from, to} {
		config, err := parseQueue(queue)
		if err != nil {
			return err
		}
		addresses = append(addresses, plain.Replace(strings.ToLower(config.Address.String())))
	}
	if addresses[0] == addresses[1] {
		return errors.New("a queue cannot be moved to itself; mend --" + flagTo)
	}
	return nil
}
