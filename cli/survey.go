package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/survey"
)

// invocation is what the engine's command line says of the configs to run or lint.
type invocation struct {
	command string
	// paths is the arguments of lint and streams, each of which names configs.
	paths, resourcePaths []string
	// isOpaque is true if templates or the watcher can put in what no survey sees.
	isOpaque bool
}

func readInvocation(c *cli.Context) invocation {
	in := invocation{command: c.Command.Name}
	if in.command == "lint" || in.command == "streams" {
		in.paths = c.Args().Slice()
	}
	// The engine takes these before the command too.
	for _, level := range c.Lineage() {
		if level.App != nil {
			in.resourcePaths = append(in.resourcePaths, level.StringSlice("resources")...)
			in.isOpaque = in.isOpaque || level.Bool("watcher") || len(level.StringSlice("templates")) > 0
		}
	}
	return in
}

// surveyFiles returns the problems of each config in paths, and whether any has a buffer. It passes
// over a file that cannot be read, which the engine reports.
func (in invocation) surveyFiles(resources *survey.Resources) (problems []string, isBuffered bool) {
	for _, path := range configFiles(in.resourcePaths) {
		_, _ = readConfig(resources, path)
	}
	for _, path := range configFiles(in.paths) {
		stream, err := readConfig(resources, path)
		if err != nil {
			continue
		}
		plan := resources.Plan(stream)
		isBuffered = isBuffered || plan.Route.Buffered
		for _, problem := range plan.Problems {
			problems = append(problems, path+": "+problem)
		}
	}
	return problems, isBuffered
}

func configFiles(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := service.Globs(service.OSFS(), strings.TrimSuffix(pattern, "..."))
		for _, match := range matches {
			_ = filepath.WalkDir(match, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && (path == match || filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml") {
					paths = append(paths, path)
				}
				return nil
			})
		}
	}
	return paths
}

// readConfig goes through a stream builder, which fills in variables as the engine does.
func readConfig(resources *survey.Resources, path string) (survey.Stream, error) {
	// A pipe can be read only once, and that is for the engine to do.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return survey.Stream{}, fs.ErrInvalid
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return survey.Stream{}, err
	}
	builder := service.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetEnvVarLookupFunc(func(name string) (string, bool) { return os.Getenv(name), true })
	if err := builder.SetYAML(string(text)); err != nil {
		return survey.Stream{}, err
	}
	filled, err := builder.AsYAML()
	if err != nil {
		return survey.Stream{}, err
	}
	return resources.Read(service.GlobalEnvironment().FullConfigSchema("", ""), []byte(filled))
}

// plan surveys the config that is about to run, and refuses one that could lose a row or hang.
func (in invocation) plan(parsed *service.ParsedConfig, resources *survey.Resources) (plan survey.Plan, _ error) {
	whole, err := parsed.FieldAny()
	if err != nil {
		return plan, err
	}
	text, err := yaml.Marshal(whole)
	if err != nil {
		return plan, err
	}
	stream, err := resources.Read(service.GlobalEnvironment().FullConfigSchema("", ""), text)
	if err != nil {
		return plan, err
	}
	problems, isBuffered := in.surveyFiles(resources)
	switch {
	case in.command == "streams":
		plan = survey.Plan{Route: ledger.Route{Buffered: isBuffered}, Problems: problems}
	case in.isOpaque:
		plan = resources.Plan(stream)
		plan.Route.Direct, plan.Route.Exclusive, plan.Route.GatherUpTo = false, false, 0
	default:
		plan = resources.Plan(stream)
	}
	if plan.Problems != nil {
		return plan, errors.New(strings.Join(plan.Problems, "\n"))
	}
	return plan, nil
}

// buildOutputs builds output resources before the stream starts. Left to itself, the engine
// builds one only when a row reaches it, and then logs a bad config for ever in place of failing.
func buildOutputs(resources *service.Resources, labels []string) error {
	for _, label := range labels {
		if !resources.HasOutput(label) {
			continue
		}
		if err := resources.AccessOutput(context.Background(), label, func(*service.ResourceOutput) {}); err != nil {
			return fmt.Errorf("output resource %q: %w", label, err)
		}
	}
	return nil
}
