package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/files"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
	"github.com/azqueueconnect/azqueue-connect/internal/survey"
)

// Components that touch nothing outside the process, and so stay as they are in a dry run.
var (
	arrangingInputs  = []string{"broker", "batched", "sequence", "read_until", "resource"}
	arrangingOutputs = []string{"broker", "fallback", "switch", "resource", "retry", "drop_on", "reject", "reject_errored"}
	memoryCaches     = []string{"memory", "lru", "ttlru", "noop", "multilevel"}
	memoryBuffers    = []string{"none", "memory", "system_window"}
)

// drySettings keep a dry run from listening, reporting or lingering, and keep its rows in order.
// The engine ends the process one shutdown_timeout after it stops, which must not come before the command is done.
var drySettings = []string{
	"http.enabled=false", "pipeline.threads=1", "shutdown_delay=0s", "shutdown_timeout=24h",
	"logger={level: warn}", "metrics={none: {}}", "tracer={none: {}}",
}

// configFlags are the flags of `run` that change what a config says.
func configFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "resources", Aliases: []string{"r"}, Usage: "add resources from `FILE`, as run does"},
		&cli.StringSliceFlag{Name: "env-file", Aliases: []string{"e"}, Usage: "add environment variables from a dotenv `FILE`"},
		&cli.StringSliceFlag{Name: flagSet, Aliases: []string{"s"}, Usage: "set a `FIELD=VALUE` of the config, as in output.label=mine"},
		&cli.StringSliceFlag{Name: "templates", Aliases: []string{"t"}, Usage: "add templates from `FILE`"},
	}
}

// dryRun runs a config through the engine's own `run`, so that variables, lint, resources and routing
// are exactly as they are there. But nothing in it can change anything: every input, output, cache
// and processor that could is replaced.
type dryRun struct {
	source files.Substitute
	// newOutput is called for each of our outputs, and onInput, if set, for each of our inputs that reads a service.
	newOutput func(sink.Config, *service.Resources) (service.BatchOutput, error)
	onInput   func(catalog.Input, *service.ParsedConfig, *service.Resources) error
	// newImpure takes the place of each processor that may have side effects. If it is nil, they stay.
	newImpure func(name string) (service.Processor, error)
}

// dryRun runs the config that the command's argument names, or else the one that its --queue flag describes.
func (p program) dryRun(c *cli.Context, d *dryRun) error {
	if err := d.replaceComponents(service.GlobalEnvironment()); err != nil {
		return err
	}
	s := newSupervisor()
	s.console.isQuiet = true
	s.adapt = func(plan *survey.Plan, resources *survey.Resources, reporter *ledger.Reporter) {
		// No fallback is to hide a rejection, and no retry to repeat it.
		plan.Route.Direct, plan.Route.Retries = true, false
		plan.OutputResources, reporter.MostRows = resources.OutputLabels(), math.MaxInt64
	}
	var args []string
	for _, setting := range drySettings {
		args = append(args, "--set", setting)
	}
	p.options = append(slices.Clip(p.options), service.CLIOptSetEnvironment(service.GlobalEnvironment()))

	switch {
	case c.String(flagQueue) != "" && c.NArg() == 0:
		config, err := queueAsConfig(c)
		if err != nil {
			return err
		}
		return p.runBuilt(c, s, config, args...)
	case c.NArg() != 1 || c.String(flagQueue) != "":
		return usageError(c, "name one config")
	}
	return p.runAgain(c, s, slices.Concat([]string{"run"}, passedOn(c), args, []string{"--", c.Args().First()}))
}

// passedOn returns the configFlags that the command was given, for the engine's own command.
func passedOn(c *cli.Context) (args []string) {
	for _, flag := range configFlags() {
		for _, value := range c.StringSlice(flag.Names()[0]) {
			args = append(args, "--"+flag.Names()[0], value)
		}
	}
	return args
}

// runAgain runs the engine for a command. Its log goes to standard error, since standard output is for results.
func (p program) runAgain(c *cli.Context, s *supervisor, args []string, options ...service.CLIOptFunc) error {
	os.Stdout = os.Stderr
	if s.run(c.Context, slices.Concat(p.options, options, []service.CLIOptFunc{service.CLIOptSetArgs(append([]string{c.App.Name}, args...)...)})) != 0 {
		return errAlreadySaid
	}
	return nil
}

// anyConfig is the spec of a replacement, which has no use for the original's fields.
func anyConfig() *service.ConfigSpec {
	return service.NewConfigSpec().Field(service.NewAnyField("").Default(map[string]any{}))
}

func (d *dryRun) replaceComponents(env *service.Environment) error {
	errs := []error{d.source.Register(env)}
	replace := func(walk func(func(string, *service.ConfigView)), stays func(string) bool, register func(string) error) {
		walk(func(name string, _ *service.ConfigView) {
			if !stays(name) {
				errs = append(errs, register(name))
			}
		})
	}
	among := func(names []string) func(string) bool {
		return func(name string) bool { return slices.Contains(names, name) }
	}

	replace(env.WalkInputs, among(arrangingInputs), func(name string) error { return d.replaceInput(env, name) })
	replace(env.WalkOutputs, among(arrangingOutputs), func(name string) error { return d.replaceOutput(env, name) })
	replace(env.WalkCaches, among(memoryCaches), func(name string) error {
		return env.RegisterCache(name, anyConfig(), func(*service.ParsedConfig, *service.Resources) (service.Cache, error) { return new(memoryCache), nil })
	})
	replace(env.WalkBuffers, among(memoryBuffers), func(name string) error {
		return env.RegisterBatchBuffer(name, anyConfig(), func(*service.ParsedConfig, *service.Resources) (service.BatchBuffer, error) {
			return nil, fmt.Errorf("the %s buffer keeps rows outside this command; take it out with --set 'buffer={none: {}}'", name)
		})
	})
	replace(env.WalkProcessors, func(name string) bool { return d.newImpure == nil || survey.IsPure(name) }, func(name string) error {
		return env.RegisterProcessor(name, anyConfig(), func(*service.ParsedConfig, *service.Resources) (service.Processor, error) { return d.newImpure(name) })
	})
	return errors.Join(errs...)
}

func (d *dryRun) replaceInput(env *service.Environment, name string) error {
	entry, isOurs := catalog.InputNamed(name)
	spec := anyConfig()
	switch {
	case isOurs && entry.Spec == nil:
		return nil // A file input, which the substitute has replaced.
	case isOurs:
		spec = entry.Spec()
	}
	return env.RegisterBatchInput(name, spec, func(parsed *service.ParsedConfig, resources *service.Resources) (_ service.BatchInput, err error) {
		describe := func(*service.Message) {}
		if isOurs {
			describe, err = entry.Pretend(parsed)
		}
		if isOurs && err == nil && d.onInput != nil {
			err = d.onInput(entry, parsed, resources)
		}
		return d.source.Lines(resources, describe), err
	})
}

func (d *dryRun) replaceOutput(env *service.Environment, name string) error {
	if name != catalog.QueueComponent {
		return env.RegisterBatchOutput(name, anyConfig(), func(*service.ParsedConfig, *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			return discard{}, service.BatchPolicy{}, 1, nil
		})
	}
	return env.RegisterBatchOutput(name, sink.Spec(), func(parsed *service.ParsedConfig, resources *service.Resources) (output service.BatchOutput, _ service.BatchPolicy, _ int, _ error) {
		config, err := sink.Parse(parsed)
		if err == nil {
			output, err = d.newOutput(config, resources)
		}
		if err == nil && parsed.Contains(sink.FieldDeadLetter) {
			// Built and never written to, so that a queue in it is found too.
			_, err = parsed.FieldOutput(sink.FieldDeadLetter)
		}
		return output, service.BatchPolicy{}, 1, err
	})
}

// discard is an output, or a processor, that drops its rows.
type discard struct{}

func (discard) Connect(context.Context) error                          { return nil }
func (discard) WriteBatch(context.Context, service.MessageBatch) error { return nil }
func (discard) Close(context.Context) error                            { return nil }
func (discard) Process(context.Context, *service.Message) (service.MessageBatch, error) {
	return nil, nil
}

// target is something that one of our components in a config reads or writes.
type target struct {
	catalog.Target
	name string
}

// findTargets returns them wherever in the config they stand. The caller closes each.
func (p program) findTargets(c *cli.Context) (found []target, _ error) {
	var mu sync.Mutex
	add := func(t catalog.Target, resources *service.Resources, err error) error {
		if err != nil {
			return err
		}
		name := t.String()
		if label := resources.Label(); label != "" {
			name += " (" + label + ")"
		}
		mu.Lock()
		defer mu.Unlock()
		found = append(found, target{t, name})
		return nil
	}
	err := p.dryRun(c, &dryRun{
		newOutput: func(config sink.Config, resources *service.Resources) (service.BatchOutput, error) {
			services, err := sink.Open(config, nil)
			return discard{}, add(services, resources, err)
		},
		onInput: func(entry catalog.Input, parsed *service.ParsedConfig, resources *service.Resources) error {
			t, err := entry.Inspect(parsed)
			return add(t, resources, err)
		},
		newImpure: func(string) (service.Processor, error) { return discard{}, nil },
	})
	if err == nil && found == nil {
		err = fmt.Errorf("the config has no %s input or output", catalog.QueueComponent)
	}
	return found, err
}
