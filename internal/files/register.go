// Package files holds the file, csv and stdin inputs.
//
// They have the names and fields of the engine's own, which drop rejected rows
// at the end of a file, abandon a file at a long line or a ragged row, and then
// exit 0. All three share one reader, which enters every row in the ledger.
package files

import (
	"encoding/json/v2"
	"errors"
	"math"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/scan"
)

const (
	fieldPaths          = "paths"
	fieldDeleteOnFinish = "delete_on_finish"
	fieldBatchCount     = "batch_count"
	fieldCheckpoint     = "checkpoint"
	fieldScanner        = "scanner"
)

const description = `A row that an output rejects through its own fault is reported with its file and line, and the others are still delivered. The exit status is 0 only if every row was delivered. Empty lines are skipped.

Each message has the metadata ` + "`line`, and one from a file also `path`, `mod_time` and `mod_time_unix`."

// Register replaces the engine's file inputs.
func Register(env *service.Environment) error {
	for _, name := range []string{"file", "csv", "stdin"} {
		catalog.AddInput(catalog.Input{Name: name})
	}
	return register(env, func(config config, resources *service.Resources) service.BatchInput {
		in := newInput(config, resources)
		if config.isStdin {
			in.addPipe(os.Stdin, func(*service.Message) {})
		} else {
			in.addPaths()
		}
		return in
	})
}

func register(env *service.Environment, build func(config, *service.Resources) service.BatchInput) error {
	add := func(name string, spec *service.ConfigSpec, parse func(*options.Reader) config) error {
		spec = options.Linted(spec, "lint_"+name+"_input", parse, map[string]string{
			"codec": "use scanner in its place, as in scanner: {csv: {}}", "max_buffer": "set max_buffer_size in the lines scanner",
		})
		return env.RegisterBatchInput(name, spec, func(parsed *service.ParsedConfig, resources *service.Resources) (service.BatchInput, error) {
			config, err := options.Read(parsed, parse)
			if err == nil && config.open == nil {
				config.open, err = openScanner(parsed)
			}
			if err != nil {
				return nil, err
			}
			return build(config, resources), nil
		})
	}
	return errors.Join(
		add("file", commonSpec("Reads rows from files.").Fields(pathFields()...).Field(scannerField()), parseCommon),
		add("stdin", commonSpec("Reads rows from standard input.").Field(scannerField()), parseCommon),
		add("csv", csvSpec(), parseCSV),
	)
}

// config is that of any of the three inputs.
type config struct {
	isStdin        bool
	paths          []string
	deleteOnFinish bool
	// checkpoint is a path or "", and settings holds the fields that decide how files are cut into rows.
	checkpoint string
	settings   map[string]string
	replay     bool
	batchCount int
	open       openFunc
}

func commonSpec(summary string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Local").Summary(summary).Description(description).
		Field(service.NewAutoRetryNacksToggleField().Description("Whether to replay a row that failed through no fault of its own. If not, it is reported at once."))
}

func pathFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField(fieldPaths).Description("The files to read, in order. Globs work, `**` too, and a directory means the files in it. Each entry must match a file."),
		service.NewBoolField(fieldDeleteOnFinish).Description("Whether to delete a file once all its rows are delivered.").Advanced().Default(false),
		service.NewStringField(fieldCheckpoint).Description("A file in which to keep the load's position, so that running the same config again goes on from there.").Example("load.checkpoint").Optional(),
	}
}

func parseCommon(r *options.Reader) config {
	c := config{batchCount: 1, isStdin: !r.Has(fieldPaths), replay: r.Get(r.FieldBool, service.AutoRetryNacksToggleFieldName)}
	if c.isStdin {
		return c
	}
	c.paths, c.deleteOnFinish = r.Get(r.FieldStringList, fieldPaths), r.Get(r.FieldBool, fieldDeleteOnFinish)
	if r.Has(fieldCheckpoint) {
		c.checkpoint, c.settings = r.Text(fieldCheckpoint, "example"), cuttingSettings(r)
		if c.checkpoint == "" {
			r.Fail(fieldCheckpoint, "is blank; name a file, or remove the field")
		}
	}
	return c
}

// cuttingSettings returns, each as JSON, the fields that decide which row has which number.
func cuttingSettings(r *options.Reader) map[string]string {
	settings := map[string]string{}
	for _, name := range []string{fieldScanner, "delimiter", "parse_header_row", "skip_rows", "quoting", "lazy_quotes", "encoding"} {
		var value any
		if r.Has(name) {
			value = r.Get(r.FieldPlain, name)
		}
		text, err := json.Marshal(value, json.Deterministic(true))
		r.Keep(err)
		settings[name] = string(text)
	}
	return settings
}

func scannerField() *service.ConfigField {
	return service.NewScannerField(fieldScanner).Description("How the bytes are cut into rows.").Default(map[string]any{"lines": map[string]any{}})
}

func openScanner(parsed *service.ParsedConfig) (openFunc, error) {
	creator, err := parsed.FieldScanner(fieldScanner)
	if err != nil {
		return nil, err
	}
	return opener(creator.Create), nil
}

func csvSpec() *service.ConfigSpec {
	return commonSpec("Reads rows from CSV files.").Fields(pathFields()...).Fields(scan.CSVFields()...).
		Field(service.NewIntField(fieldBatchCount).Description("The number of rows in each batch. A batch ends early at about 16 MiB.").Advanced().Default(1))
}

func parseCSV(r *options.Reader) config {
	c := parseCommon(r)
	c.open, c.batchCount = opener(scan.ParseCSV(r).Create), r.Positive(fieldBatchCount, math.MaxInt32)
	return c
}
