package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
	"github.com/azqueueconnect/azqueue-connect/internal/survey"
)

const (
	flagSet         = "set"
	flagPrintConfig = "print-config"

	missingQueueCure = "create it, or mend its name"
)

// fields is one level of a config. Every string in it is plain text, unless it is a variable.
type fields = map[string]any

// dollar stands for the dollar sign of a real variable, until all others have been escaped.
var dollar = rand.Text()

// variable returns a reference to an environment variable.
func variable(name string) string { return dollar + "{" + name + "}" }

// builtConfig is a stream config that a command has written.
type builtConfig struct {
	root fields
	// shortcuts holds the components whose fields --set takes without a path, in the order in which they are tried.
	shortcuts []shortcut
}

type shortcut struct {
	spec func(string) (*service.ConfigView, bool)
	name string
	// all holds the fields of each such component in the config.
	all []fields
}

func newBuiltConfig(input, output fields) *builtConfig {
	return &builtConfig{root: fields{"input": input, "output": output, "http": fields{"enabled": false}}}
}

func builtFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: flagSet, Aliases: []string{"s"}, Usage: "`FIELD=VALUE` for any other field, by its name or its whole path"},
		&cli.BoolFlag{Name: flagPrintConfig, Usage: "print the stream config, and do nothing else", DisableDefaultText: true},
	}
}

// text returns the config as YAML, in which the engine will find no variable but ours.
func (b *builtConfig) text() (string, error) {
	var document yaml.Node
	if err := document.Encode(b.root); err != nil {
		return "", err
	}
	quoteDollars(&document)
	var text strings.Builder
	err := writeYAML(&text, &document)
	return strings.NewReplacer("${", `\x24{`, dollar, "$").Replace(text.String()), err
}

func quoteDollars(node *yaml.Node) {
	if strings.Contains(node.Value, "${") || strings.Contains(node.Value, dollar) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteDollars(child)
	}
}

// runCommand prints or runs the config of send, receive or move. before, if not nil, is called only for a run.
// cures holds pairs of words: those of an error, and those that name the command's flags in their place.
func (p program) runCommand(c *cli.Context, config *builtConfig, s *supervisor, before func() error, cures ...string) error {
	if err := config.setAll(c); err != nil {
		return err
	}
	if c.Bool(flagPrintConfig) {
		text, err := config.text()
		if err == nil {
			_, err = fmt.Fprint(stdout, text)
		}
		return err
	}
	if before != nil {
		if err := before(); err != nil {
			return err
		}
	}
	s.console.reword = strings.NewReplacer(append(cures, "shutting down due to linter errors, to prevent shutdown run "+binaryName+" with --chilled", "Mend the --"+flagSet+" that this is about")...)
	p.options = append(slices.Clip(p.options), service.CLIOptAddTeeLogger(slog.New(warningsOnly{console: s.console})))
	if _, has := config.root["logger"]; !has {
		config.root["logger"] = fields{"level": "OFF"}
	}
	return p.runBuilt(c, s, config)
}

// runBuilt gives the engine the config as a file, which is the only way that it takes one. That holds no secret.
func (p program) runBuilt(c *cli.Context, s *supervisor, config *builtConfig, flags ...string) error {
	text, err := config.text()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", binaryName+"-*.yaml")
	if err != nil {
		return fmt.Errorf("the command needs a temporary file; set TMPDIR to a folder that it may write to: %w", err)
	}
	remove := func() { _ = os.Remove(file.Name()) }
	defer remove()
	_, err = file.WriteString(text)
	if closeErr := file.Close(); err != nil || closeErr != nil {
		return fmt.Errorf("writing %s: %w", file.Name(), errors.Join(err, closeErr))
	}
	// As soon as it has been read, so that a kill leaves nothing behind.
	adapt := s.adapt
	s.adapt = func(plan *survey.Plan, resources *survey.Resources, reporter *ledger.Reporter) {
		if remove(); adapt != nil {
			adapt(plan, resources, reporter)
		}
	}
	return p.runAgain(c, s, slices.Concat([]string{"run"}, flags, []string{file.Name()}), service.CLIOptSetEnvVarLookup(lookUpQuoted))
}

// lookUpQuoted returns a variable as it must stand between the double quotes that a built config puts around it.
func lookUpQuoted(_ context.Context, name string) (string, bool) {
	value, isSet := lookUp(name)
	quoted, _ := json.Marshal(storage.Trim(value)) // A string always has a JSON form.
	return string(quoted[1 : len(quoted)-1]), isSet
}

// warningsOnly is the log of a command. It passes our components' warnings and what is wrong with a --set.
// The engine's errors are left out, since the ledger reports each failure that matters, once.
type warningsOnly struct {
	console *console
	lint    string
}

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w warningsOnly) WithGroup(string) slog.Handler { return w }

// lintPlace is the temporary file and the line in it, which mean nothing to the user.
var lintPlace = regexp.MustCompile(`^.*?\(\d+,\d+\) `)

func (w warningsOnly) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, attribute := range attributes {
		if attribute.Key == "lint" {
			w.lint = lintPlace.ReplaceAllString(attribute.Value.String(), "")
		}
	}
	return w
}

func (w warningsOnly) Handle(_ context.Context, record slog.Record) error {
	if w.lint != "" {
		w.console.say(w.lint)
	} else if record.Level == slog.LevelWarn {
		w.console.say(strings.TrimSpace(record.Message))
	}
	return nil
}
