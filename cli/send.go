package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

const (
	flagAs          = "as"
	flagCheckpoint  = "checkpoint"
	flagDeadLetters = "dead-letters"
)

func (p program) sendCommand() *cli.Command {
	return &cli.Command{
		Name:      "send",
		Usage:     "Send the rows of files to a queue",
		ArgsUsage: "FILE... --queue NAME",
		Description: `Reads each file by its extension: .csv, .tsv, .json, .jsonl or .ndjson, each
also with .gz. A dash reads JSON Lines from standard input. The exit status
is 0 only if no row was lost.

  azqueue-connect send orders.csv.gz --queue orders --create-queue
  azqueue-connect send big.csv -q orders --pack --gzip --checkpoint big.pos
  azqueue-connect send export.csv -q orders --set column_types.qty=int
  azqueue-connect send --as dead_letters rejected.jsonl -q orders

` + credentialsHelp,
		Flags: slices.Concat([]cli.Flag{
			queueFlag("the queue to send to"),
			&cli.BoolFlag{Name: flagCreateQueue, Usage: "create the queue if it is missing", DisableDefaultText: true},
			&cli.StringFlag{Name: flagAs, Usage: "`FORMAT` is csv, tsv, json, jsonl or dead_letters; .gz may follow"},
			&cli.StringFlag{Name: flagCheckpoint, Usage: "keep the position in `FILE`, so that the same command resumes"},
			&cli.StringFlag{Name: flagDeadLetters, Usage: "add each bad row to `FILE`, with its reason"},
			&cli.BoolFlag{Name: flagPack, Usage: "put as many rows in each message as fit", DisableDefaultText: true},
		}, encodingFlags(), builtFlags()),
		Action: p.send,
	}
}

func (p program) send(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageError(c, "name a file to send, or - for standard input")
	}
	queue, err := queueFields(c, flagQueue)
	if err != nil {
		return err
	}
	scanners := scannerSet{}
	input, err := sendInput(c, scanners)
	if err != nil {
		return err
	}
	if path := c.String(flagDeadLetters); path != "" {
		if slices.ContainsFunc(c.Args().Slice(), func(sent string) bool { return isSameFile(sent, path) }) {
			return fmt.Errorf("--%s names a file that is being sent; choose another", flagDeadLetters)
		}
		queue["dead_letter"] = fields{"file": fields{"path": uninterpolated(path)}}
	}

	config, env := newBuiltConfig(input, fields{catalog.QueueComponent: queue}), service.GlobalEnvironment()
	for _, name := range slices.Sorted(maps.Keys(scanners)) {
		config.shortcuts = append(config.shortcuts, shortcut{env.GetScannerConfig, name, scanners[name]})
	}
	for name, reader := range input {
		config.shortcuts = append(config.shortcuts, outputShortcut(queue), shortcut{env.GetInputConfig, name, []fields{reader.(fields)}})
	}
	return p.runCommand(c, config, newSupervisor(), creating(c, queue),
		missingQueueCure, "add --"+flagCreateQueue+", or mend --"+flagQueue,
		"The output's dead_letter field", "--"+flagDeadLetters+" FILE",
		"read CSV with the csv input", "add --as csv for CSV",
		"use the json_array or json_documents scanner", "add --as json",
		"read it with the json_array or json_documents scanner", "add --as json",
		"read the file with the json_array scanner", "add --as json",
		"use the json_array scanner", "add --as json",
	)
}

// creating returns the step that --create-queue asks for, or nil.
func creating(c *cli.Context, queue fields) func() error {
	if !c.Bool(flagCreateQueue) {
		return nil
	}
	return func() error { return createQueue(c.Context, queue) }
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// uninterpolated returns a value for an interpolated field that gives exactly the text.
func uninterpolated(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return "${! " + strings.ReplaceAll(strconv.Quote(text), "$", `\u0024`) + " }"
}

func sendInput(c *cli.Context, scanners scannerSet) (fields, error) {
	paths, as := c.Args().Slice(), strings.ToLower(strings.TrimPrefix(c.String(flagAs), "."))
	if as != "" && !isFormat(as) {
		return nil, fmt.Errorf("--%s must be one of %s", flagAs, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
	if slices.Contains(paths, "-") {
		if len(paths) > 1 || c.IsSet(flagCheckpoint) {
			return nil, errors.New("standard input cannot be sent together with files, or with a checkpoint")
		}
		if as == "" {
			as = "jsonl"
		}
		return fields{"stdin": fields{"scanner": scanners.add(as)}}, nil
	}

	var used []string
	for _, path := range paths {
		found, err := formatsOf(path, as)
		if err != nil {
			return nil, err
		}
		used = append(used, found...)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	reader := fields{"paths": paths}
	switch {
	case len(used) == 1:
		reader["scanner"] = scanners.add(used[0])
	case as != "":
		reader["scanner"] = fields{"switch": []fields{{"re_match_name": `(?i)\.gz$`, "scanner": scanners.add(as + ".gz")}, {"scanner": scanners.add(as)}}}
	default:
		var cases []fields
		for _, format := range used {
			cases = append(cases, fields{"re_match_name": `(?i)\.` + strings.ReplaceAll(format, ".", `\.`) + "$", "scanner": scanners.add(format)})
		}
		reader["scanner"] = fields{"switch": cases}
	}
	if c.IsSet(flagCheckpoint) {
		reader["checkpoint"] = c.String(flagCheckpoint)
	}
	return fields{"file": reader}, nil
}

// formatsOf returns the format of a file, such as "csv.gz", or those of a folder's files. as overrides all but the .gz.
func formatsOf(path, as string) (found []string, _ error) {
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				one, err := formatsOf(filepath.Join(path, entry.Name()), as)
				if found = append(found, one...); err != nil {
					return nil, err
				}
			}
		}
		if found == nil {
			return nil, fmt.Errorf("%s has no file to send", path)
		}
		return found, nil
	}

	name, isGzip := strings.CutSuffix(strings.ToLower(path), ".gz")
	format := as
	if format == "" {
		format = strings.TrimPrefix(filepath.Ext(name), ".")
	}
	if !isFormat(format) {
		return nil, fmt.Errorf("%s: its extension does not say how to read it; add --%s csv, tsv, json or jsonl, or export it as one of those", path, flagAs)
	}
	if isGzip && !strings.HasSuffix(format, ".gz") {
		format += ".gz"
	}
	return []string{format}, nil
}

// formats gives each format's scanner, and that scanner's fields.
var formats = map[string]struct {
	scanner string
	fields  fields
}{
	"csv":          {"csv", fields{}},
	"tsv":          {"csv", fields{"custom_delimiter": "\t"}},
	"json":         {"json_documents", fields{"split_arrays": true}},
	"jsonl":        {"lines", fields{}},
	"ndjson":       {"lines", fields{}},
	"dead_letters": {"dead_letters", fields{"reject_processor_failed": true}},
}

func isFormat(format string) bool { return formats[strings.TrimSuffix(format, ".gz")].scanner != "" }

// scannerSet holds the fields of each scanner in a config, by the scanner's name.
type scannerSet map[string][]fields

func (s scannerSet) add(format string) fields {
	if plain, isGzip := strings.CutSuffix(format, ".gz"); isGzip {
		return fields{"decompress": fields{"algorithm": "gzip", "into": s.add(plain)}}
	}
	name, own := formats[format].scanner, maps.Clone(formats[format].fields)
	s[name] = append(s[name], own)
	return fields{name: own}
}
