package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// helpTemplate replaces the engine's, whose description and examples are of another product.
const helpTemplate = `{{.HelpName}} moves rows through Azure Queue Storage.

With AZURE_STORAGE_CONNECTION_STRING set, these need no config:

   {{.HelpName}} send orders.csv --queue orders --create-queue
   {{.HelpName}} receive --queue orders > orders.jsonl
   {{.HelpName}} move --queue orders-poison --to orders

For anything else, write a stream config and run it:

   {{.HelpName}} create stdin//azure_queue_storage_seatunnel > stream.yaml
   {{.HelpName}} run stream.yaml

COMMANDS:{{template "visibleCommandCategoryTemplate" .}}

OPTIONS:{{template "visibleFlagTemplate" .}}

Run "{{.HelpName}} COMMAND --help" for a command's options and examples.
`

// withFlagsAnywhere lets flags follow a command's arguments, and keeps a comma in a
// flag's value. The engine's own command line allows neither, so the command gets one of its own.
func withFlagsAnywhere(command *cli.Command) *cli.Command {
	command.HideHelpCommand = true
	command.OnUsageError = func(c *cli.Context, err error, _ bool) error { return usageError(c, "%v", err) }
	outer := *command
	outer.SkipFlagParsing, outer.HideHelp = true, true
	outer.Action = func(c *cli.Context) error {
		app := &cli.App{Name: c.App.Name, HelpName: c.App.HelpName, Commands: []*cli.Command{command}, DisableSliceFlagSeparator: true}
		return app.RunContext(c.Context, append([]string{c.App.Name, command.Name}, flagsFirst(c.Args().Slice(), command.Flags)...))
	}
	return &outer
}

func flagsFirst(args []string, known []cli.Flag) []string {
	takesValue := func(arg string) bool {
		return slices.ContainsFunc(known, func(flag cli.Flag) bool {
			described, _ := flag.(cli.DocGenerationFlag)
			return described.TakesValue() && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
		})
	}
	var flags, others []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, []string{"--"}, others, args[i+1:])
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			others = append(others, arg)
		case !takesValue(arg):
			flags = append(flags, arg)
		case i+1 == len(args):
			// Left last, where the parser reports that its value is missing.
			return append(flags, arg)
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	return slices.Concat(flags, []string{"--"}, others)
}

func usageError(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s; see %s %s --help", fmt.Sprintf(format, args...), c.App.Name, c.Command.Name)
}

// onTwoLines puts a flag's use below its name, since side by side they do not fit in 80 columns.
func onTwoLines(usual cli.FlagStringFunc) cli.FlagStringFunc {
	return func(flag cli.Flag) string {
		name, use, _ := strings.Cut(usual(flag), "\t")
		name, _, _ = strings.Cut(name, " [ ")
		return name + "\n      " + use
	}
}
