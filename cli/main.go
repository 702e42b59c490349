// Package cli makes a custom Benthos or Redpanda Connect build as safe as the
// azqueue-connect binary. It adds the queue input and output, file inputs that
// account for every row, an exit status that tells the truth, and every command:
//
//	func main() { os.Exit(cli.Main()) }
//
// It links no Kafka or Prometheus client, and leaves a host's own alone.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"   // so that ours are registered after these
	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // brokers and processors
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	_ "github.com/azqueueconnect/azqueue-connect/input" // the queue input
	"github.com/azqueueconnect/azqueue-connect/internal/archive"
	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/files"
	"github.com/azqueueconnect/azqueue-connect/internal/scan"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
	_ "github.com/azqueueconnect/azqueue-connect/output" // the queue output
)

const binaryName = "azqueue-connect"

// The release build sets these.
var version, date string

// errAlreadySaid makes the status 1 for a command that has given its reasons.
var errAlreadySaid = errors.New("failed")

// Registering here, and not in Main, reaches a copy of the environment that a host makes first.
func init() {
	env := service.GlobalEnvironment()
	catalog.Note(errors.Join(files.Register(env), scan.Register(env), archive.Register(env), registerStdout(env)))
}

// Main takes the place of service.RunCLI, and returns the exit status.
//
// It needs three of the engine's hooks for itself, so these options have no effect:
// CLIOptOnConfigParse, CLIOptOnStreamStart and CLIOptCustomRunFlags.
func Main(options ...service.CLIOptFunc) int {
	if err := catalog.Registration(); err != nil {
		say(err.Error())
		return 1
	}
	if at := misplacedSecret(os.Args); at > 0 {
		say(fmt.Sprintf("argument %d holds a key or a SAS token, which errors would show; put it in a variable, such as %s", at, envConnectionString))
		return 1
	}
	tuneGC()
	// A write to a closed pipe then fails, where it would end the process with rows under way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	cli.AppHelpTemplate, cli.FlagStringer = helpTemplate, onTwoLines(cli.FlagStringer)

	p := program{options: append(defaultOptions(), options...)}
	var commands []service.CLIOptFunc
	for _, command := range []*cli.Command{p.sendCommand(), p.receiveCommand(), p.moveCommand(), p.checkCommand(), p.previewCommand(), p.peekCommand(), p.createCommand()} {
		commands = append(commands, service.CLIOptAddCommand(withFlagsAnywhere(command)))
	}
	return newSupervisor().run(context.Background(), slices.Concat(commands, p.options))
}

// program holds the engine's options, which the commands need in order to run the engine again.
type program struct{ options []service.CLIOptFunc }

func defaultOptions() []service.CLIOptFunc {
	version, date := buildInfo()
	return []service.CLIOptFunc{
		service.CLIOptSetBinaryName(binaryName),
		service.CLIOptSetProductName(binaryName),
		service.CLIOptSetDocumentationURL("https://github.com/azqueueconnect/azqueue-connect"),
		service.CLIOptSetVersion(version, date),
		service.CLIOptSetEnvVarLookup(func(_ context.Context, name string) (string, bool) { return lookUp(name) }),
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema {
			schema := service.GlobalEnvironment().FullConfigSchema(version, date)
			schema.SetFieldDefault("127.0.0.1:4195", "http", "address")
			// Writes get three quarters of this, which is the default operation timeout.
			schema.SetFieldDefault("80s", "shutdown_timeout")
			// The engine would make any exporter named prometheus the default, and it costs CPU on every row.
			schema.SetFieldDefault(map[string]any{"none": map[string]any{}}, "metrics")
			return schema
		}),
	}
}

// lookUp returns an environment variable, or else the content of the file that NAME_FILE names.
func lookUp(name string) (string, bool) {
	if value, isSet := os.LookupEnv(name); isSet {
		return value, true
	}
	path := os.Getenv(name + "_FILE")
	if path == "" {
		return "", false
	}
	content, err := os.ReadFile(path)
	if failure, isPathError := errors.AsType[*os.PathError](err); isPathError {
		// Not the path, which may be the secret itself in the wrong variable.
		say(fmt.Sprintf("%s_FILE names a file that cannot be read: %v", name, failure.Err))
	}
	return strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"), err == nil
}

// say writes lines to standard error, where they cannot act on a terminal.
func say(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		sayLine(line)
	}
}

func sayLine(line string) { fmt.Fprintln(os.Stderr, terminal.Escape(line)) }

// buildInfo falls back on what `go install` recorded.
func buildInfo() (string, string) {
	var recordedVersion, recordedDate string
	if info, ok := debug.ReadBuildInfo(); ok {
		recordedVersion = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				recordedDate = setting.Value
			}
		}
	}
	return cmp.Or(version, recordedVersion, "unknown"), cmp.Or(date, recordedDate, "unknown")
}
