package cli

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

func (p program) createCommand() *cli.Command {
	return &cli.Command{
		Name:      "create",
		Usage:     "Print a new config",
		ArgsUsage: "[INPUTS/PROCESSORS/OUTPUTS]",
		Description: `Each of the three parts is a list of components, separated by commas, and may
be empty. The config has each field's default, and no optional field.

  azqueue-connect create csv//azure_queue_storage_seatunnel > stream.yaml
  azqueue-connect create --small azure_queue_storage_seatunnel/mapping/file`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "small", Aliases: []string{"s"}, Usage: "print only the input, pipeline and output, in short", DisableDefaultText: true},
			configFlags()[1], configFlags()[3],
		},
		Action: p.create,
	}
}

// create mends what the engine's command prints. That has an example in each optional field, so every feature is on.
func (p program) create(c *cli.Context) error {
	args := []string{c.App.Name, "create"}
	if c.Bool("small") {
		args = append(args, "--small")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	os.Stdout = writer
	failure := make(chan error, 1)
	go func() {
		defer writer.Close()
		_, err := service.RunCLIToCode(c.Context, append(slices.Clip(p.options), service.CLIOptSetArgs(slices.Concat(args, passedOn(c), c.Args().Slice())...))...)
		failure <- err
	}()
	text, err := io.ReadAll(reader)
	if failed := <-failure; failed != nil {
		return failed
	} else if err != nil {
		return err
	}

	var config yaml.Node
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	if err := makeRunnable(&config, nil); err != nil {
		return err
	}
	return writeYAML(stdout, &config)
}

// starters holds the values without which our components would not lint.
var starters = map[string]map[string]any{
	catalog.QueueComponent: {"queue_name": "events", "authentication_type": "connection_string", "connection_string": "${" + envConnectionString + ":}"},
	"redpanda":             {"seed_brokers": []string{"localhost:9092"}, "topics": []string{"rows"}, "consumer_group": binaryName},
}

func makeRunnable(node *yaml.Node, starter map[string]any) error {
	if node.Kind != yaml.MappingNode {
		for _, child := range node.Content {
			if err := makeRunnable(child, nil); err != nil {
				return err
			}
		}
		return nil
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		wasFilled := len(value.Content) > 0
		if start, has := starter[key.Value]; has {
			if err := value.Encode(start); err != nil {
				return err
			}
			if value.LineComment = ""; strings.Contains(value.Value, "${") {
				value.Style = yaml.DoubleQuotedStyle
			}
		} else if err := makeRunnable(value, starters[key.Value]); err != nil {
			return err
		} else if strings.Contains(key.LineComment+value.LineComment, "(optional)") || starter != nil && wasFilled && isOptionalBlock(key.Value) {
			continue
		}
		kept = append(kept, key, value)
	}
	node.Content = kept
	return nil
}

// isOptionalBlock matches our optional objects, which the engine prints with no mark.
func isOptionalBlock(name string) bool { return name == "entra_id" || name == "large_rows" }

func writeYAML(out io.Writer, config any) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(config); err != nil {
		return err
	}
	return encoder.Close()
}
