package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/files"
	"github.com/azqueueconnect/azqueue-connect/internal/kafka"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
)

// Components that only arrange others, and so stay as they are in a dry run.
var (
	arrangingInputs  = []string{"broker", "batched", "sequence", "resource", "file", "csv", "stdin"}
	arrangingOutputs = []string{"broker", "fallback", "switch", "resource", "retry", "drop_on", "reject", "reject_errored"}
)

// quietSettings keep a dry run from listening or lingering, and keep its rows in order.
var quietSettings = []string{"http.enabled=false", "pipeline.threads=1", "shutdown_delay=0s"}

const flagJSON = "json"

// configFlags are the flags of `run` that change what a config says.
func configFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "add resources from a file, as run does"},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "add environment variables from a dotenv file"},
		&cli.StringSliceFlag{Name: "set", Aliases: []string{"s"}, Usage: "set a field of the config, as in output.label=mine"},
		&cli.StringSliceFlag{Name: "templates", Aliases: []string{"t"}, Usage: "add templates from a file"},
	}
}

// dryRun runs a config through the engine's own `run`, so that variables, lint,
// resources and routing are exactly as they are there. But its input is standard
// input or nothing, our outputs are made by newOutput, and all other outputs drop their rows.
type dryRun struct {
	// isPreview means that rows will pass the processors, which must then not use the network.
	isPreview bool
	newOutput func(sink.Config, *sink.Encoder, *service.Resources) service.BatchOutput
}

func (d dryRun) run(c *cli.Context) (files.Totals, error) {
	args, err := engineArgs(c)
	if err != nil {
		return files.Totals{}, err
	}
	// The engine logs to standard output, which here is for results.
	stdout := os.Stdout
	os.Stdout = os.Stderr
	defer func() { os.Stdout = stdout }()

	options := files.Options{Stderr: os.Stderr, OnlyStdin: true}
	if d.isPreview {
		options.Stdin = os.Stdin
	}
	run := files.NewRun(options)
	// A resource that only another file's resource uses is built late, so its error must end the run.
	ctx, fail := context.WithCancelCause(c.Context)
	defer fail(nil)
	var found atomic.Bool
	built := func(err error) {
		if found.Store(true); err != nil {
			fail(err)
		}
	}

	status, err := runEngine(ctx, run, func(env *service.Environment) error { return d.adapt(env, run, built) },
		service.CLIOptSetArgs(args...),
		service.CLIOptOnConfigParse(func(parsed *service.ParsedConfig) error { return buildOutputResources(parsed, true) }),
		service.CLIOptOnStreamStart(func(stream *service.RunningStreamSummary) error {
			// With no row to reach those late resources, this does.
			if !d.isPreview {
				stream.ConnectionStatuses()
			}
			return nil
		}))
	switch err = cmp.Or(err, context.Cause(ctx)); {
	case err != nil:
	case status != 0:
		err = errAlreadySaid
	case !found.Load():
		err = fmt.Errorf("the config has no %s output", sink.Name)
	}
	return run.Totals(), err
}

func engineArgs(c *cli.Context) ([]string, error) {
	paths := slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return arg == "--"+flagJSON })
	if len(paths) != 1 {
		return nil, fmt.Errorf("usage: %s %s [options] CONFIG", binaryName, c.Command.Name)
	}
	args := []string{binaryName, "run", "--log.level", "warn"}
	for _, flag := range configFlags() {
		for _, value := range c.StringSlice(flag.Names()[0]) {
			args = append(args, "--"+flag.Names()[0], value)
		}
	}
	for _, setting := range quietSettings {
		args = append(args, "--set", setting)
	}
	return append(args, paths[0]), nil
}

// wantsJSON also takes the flag after the config, where the parser has stopped looking.
func wantsJSON(c *cli.Context) bool {
	return c.Bool(flagJSON) || slices.Contains(c.Args().Slice(), "--"+flagJSON)
}

func (d dryRun) adapt(env *service.Environment, run *files.Run, built func(error)) error {
	var errs []error
	// A replacement keeps the original's fields, so that the config lints as it would in `run`.
	specOf := func(view *service.ConfigView) *service.ConfigSpec {
		spec := service.NewConfigSpec()
		encoded, err := view.FormatJSON()
		errs = append(errs, err, spec.EncodeJSON(encoded))
		return spec
	}

	env.WalkInputs(func(name string, view *service.ConfigView) {
		if !slices.Contains(arrangingInputs, name) {
			errs = append(errs, env.RegisterBatchInput(name, specOf(view), func(parsed *service.ParsedConfig, resources *service.Resources) (_ service.BatchInput, err error) {
				describe := func(*service.Message) {}
				if name == kafka.Name {
					describe, err = kafka.Pretend(parsed)
				}
				return files.NewLinesInput(run, resources, describe), err
			}))
		}
	})
	env.WalkOutputs(func(name string, view *service.ConfigView) {
		if !slices.Contains(arrangingOutputs, name) && name != sink.Name {
			errs = append(errs, env.RegisterBatchOutput(name, specOf(view), func(*service.ParsedConfig, *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
				return discard{}, service.BatchPolicy{}, 1, nil
			}))
		}
	})
	if view, ok := env.GetProcessorConfig("http"); ok && d.isPreview {
		errs = append(errs, env.RegisterProcessor("http", specOf(view), func(*service.ParsedConfig, *service.Resources) (service.Processor, error) {
			return nil, errors.New("this command uses no network, so it cannot apply an http processor")
		}))
	}

	return errors.Join(append(errs, env.RegisterBatchOutput(sink.Name, sink.Spec(),
		func(parsed *service.ParsedConfig, resources *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			config, encoder, err := sink.Load(parsed, resources)
			if built(err); err != nil {
				return nil, service.BatchPolicy{}, 0, err
			}
			return d.newOutput(config, encoder, resources), service.BatchPolicy{}, 1, nil
		}))...)
}

// discard is an output that drops its rows.
type discard struct{}

func (discard) Connect(context.Context) error                          { return nil }
func (discard) WriteBatch(context.Context, service.MessageBatch) error { return nil }
func (discard) Close(context.Context) error                            { return nil }

// destination is one of our outputs in a config.
type destination struct {
	name    string
	config  sink.Config
	encoder *sink.Encoder
}

// findDestinations returns our outputs, wherever in the config they stand.
func findDestinations(c *cli.Context) (found []destination, err error) {
	_, err = dryRun{newOutput: func(config sink.Config, encoder *sink.Encoder, resources *service.Resources) service.BatchOutput {
		name := config.Queue.Address.String()
		if label := resources.Label(); label != "" {
			name += " (" + label + ")"
		}
		found = append(found, destination{name, config, encoder})
		return discard{}
	}}.run(c)
	return found, err
}
