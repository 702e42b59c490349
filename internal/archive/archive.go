// Package archive wraps the engine's archive processor, so that the ledger knows which
// rows were merged. The engine reports a merged message's fate for its first row alone.
package archive

import (
	"context"
	"encoding/json"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const (
	name        = "archive"
	fieldFormat = "format"
	fieldPath   = "path"
)

// Register replaces the engine's archive with one that calls it.
func Register(env *service.Environment) error {
	original := env.With(name)
	original.UseBloblangEnvironment(bloblang.GlobalEnvironment())
	spec := service.NewConfigSpec().Stable().Categories("Parsing", "Utility").
		Summary("Merges the messages of a batch into one, which has the first one's metadata.").
		Description("A row that has already failed is left out, and goes on alone, so that it is still rejected.").
		Fields(
			service.NewStringEnumField(fieldFormat, "binary", "concatenate", "json_array", "lines", "tar", "zip").Description("How the messages are joined."),
			service.NewInterpolatedStringField(fieldPath).Description("Each message's path in a `tar` or `zip` archive.").Default(""),
		)
	return env.RegisterBatchProcessor(name, spec, func(parsed *service.ParsedConfig, _ *service.Resources) (service.BatchProcessor, error) {
		return newProcessor(parsed, original)
	})
}

type processor struct {
	*service.OwnedProcessor
	needsJSON bool
}

func newProcessor(parsed *service.ParsedConfig, original *service.Environment) (*processor, error) {
	format, err := parsed.FieldString(fieldFormat)
	if err != nil {
		return nil, err
	}
	path, err := parsed.FieldString(fieldPath)
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(map[string]any{"inner": map[string]any{name: map[string]string{fieldFormat: format, fieldPath: path}}})
	if err != nil {
		return nil, err
	}
	holder, err := service.NewConfigSpec().Field(service.NewProcessorField("inner")).ParseYAML(string(config), original)
	if err != nil {
		return nil, err
	}
	inner, err := holder.FieldProcessor("inner")
	return &processor{inner, format == "json_array"}, err
}

func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	var good, result service.MessageBatch
	for _, message := range batch {
		if p.isBad(message) {
			result = append(result, message)
		} else {
			good = append(good, message)
		}
	}
	if good == nil {
		return []service.MessageBatch{result}, nil
	}
	merged, err := p.OwnedProcessor.ProcessBatch(ctx, good)
	if err != nil {
		return nil, err
	}
	// When the processor fails, it gives the messages back, each with the error.
	if len(merged) == 1 && len(merged[0]) == 1 {
		merged[0][0] = ledger.Merge(good, merged[0][0])
	}
	return []service.MessageBatch{append(merged[0], result...)}, nil
}

// isBad is false for a row of another input, which is left to the engine's ways.
func (p *processor) isBad(message *service.Message) bool {
	ticket := ledger.TicketOf(message)
	if ticket == nil {
		return false
	}
	if p.needsJSON && message.GetError() == nil {
		if _, err := message.AsStructured(); err != nil {
			message.SetError(err)
		}
	}
	return ticket.Flaw() != nil || message.GetError() != nil
}
