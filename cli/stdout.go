package cli

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// registerStdout adds the output that receive writes to. Unlike the engine's stdout it can
// quote, it keeps a message from acting on a terminal, and it writes a batch in one call.
func registerStdout(env *service.Environment) error {
	spec := service.NewConfigSpec().Stable().Categories("Local").
		Summary("Prints each row on a line of standard output. On a terminal, control characters are escaped. A row that is not UTF-8 is rejected.").
		Field(service.NewBoolField(flagJSON).Description("Whether to print each row as a JSON string.").Default(false))
	return env.RegisterBatchOutput(catalog.StdoutOutput, spec, func(parsed *service.ParsedConfig, _ *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		asJSON, err := parsed.FieldBool(flagJSON)
		return stdoutOutput{out: newPrinter(stdout, asJSON)}, service.BatchPolicy{}, 1, err
	})
}

type stdoutOutput struct {
	discard
	out *printer
}

func (o stdoutOutput) WriteBatch(_ context.Context, batch service.MessageBatch) (failure error) {
	for _, message := range batch {
		text, err := message.AsBytes()
		if err == nil {
			err = checkText(text)
		}
		if err == nil {
			o.out.print(text)
		} else if !ledger.TicketOf(message).Failed(err) {
			failure = err
		}
	}
	if err := o.out.flush(); err != nil {
		return err
	}
	return failure
}
