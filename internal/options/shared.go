package options

import (
	"math"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
	"github.com/azqueueconnect/azqueue-connect/internal/wire"
)

const (
	fieldFormat        = "format"
	fieldDelimiter     = "field_delimiter"
	fieldQuoting       = "text_quoting"
	fieldColumns       = "columns"
	fieldColumnTypes   = "column_types"
	fieldColumnFormats = "column_formats"
	fieldEncoding      = "message_encoding"
	fieldCompression   = "compression"
	fieldPack          = "pack"
	fieldLargeRows     = "large_rows"
	fieldTimeout       = "operation_timeout_ms"

	usualDelimiter = ","
)

// Shared is what an output and the input that reads its messages have in common.
type Shared struct {
	QueueName string
	Address   queue.Address
	// Container is nil without large_rows.
	Container *storage.Resource
	Timeout   time.Duration
	Payload   payload.Config
	Wire      wire.Config

	// hasAccount is false if the credential has a problem, so that nothing can be built on it.
	hasAccount bool
}

// MessageFields returns the fields that say how rows become messages. The output adds its own to pack.
func MessageFields(packFields ...*service.ConfigField) []*service.ConfigField {
	return []*service.ConfigField{
		ChoiceField(fieldFormat, map[string]string{
			"json": "A compact JSON object, with keys and numbers as they came.",
			"text": "The row's fields, joined by `field_delimiter`.",
			"raw":  "The row's bytes as they are.",
		}).Description("How a row is written.").Default("json"),
		service.NewStringField(fieldDelimiter).
			Description("What joins the fields of `text`: any non-empty string. Write a tab as `\"\\t\"`, in double quotes. A character that XML forbids needs `base64`.").
			Examples("|", "\t").
			Default(usualDelimiter),
		ChoiceField(fieldQuoting, map[string]string{
			"auto": "Quote a value as RFC 4180 does, only if it holds the delimiter or a line break, or starts with a quote.",
			"none": "Never quote, as in SeaTunnel.",
		}).Description("When `text` puts a value in quotes.").Default("auto"),
		service.NewStringListField(fieldColumns).
			Description("A row's fields and their order, for `json` and `text`. A name matches exactly, or else ignoring case and outer spaces. By default, all of a row's fields.").
			Example([]string{"name", "age"}).
			Default([]string{}),
		service.NewStringMapField(fieldColumnTypes).
			Description("SeaTunnel types for columns. A value is converted and written as SeaTunnel writes it, and a row with a value that does not fit is rejected.").
			Example(map[string]string{"age": "int", "price": "decimal(10,2)", "tags": "array<string>"}).
			Default(map[string]any{}),
		service.NewStringMapField(fieldColumnFormats).
			Description("How the values of typed columns are written in the source. For dates and times: a strftime pattern, `epoch_days`, `epoch_seconds`, `epoch_millis`, `epoch_micros` or `excel`. For numbers: `1,234.5` or `1.234,5`.").
			Example(map[string]string{"joined": "%d/%m/%Y", "price": "1.234,5"}).
			Default(map[string]any{}),
		ChoiceField(fieldEncoding, map[string]string{
			"none":   "Up to 65,536 bytes of UTF-8 that XML 1.0 can carry.",
			"base64": "Up to 49,152 bytes of anything. Azure Functions expects this by default.",
		}).Description("How a message is encoded.").Default("none"),
		ChoiceField(fieldCompression, map[string]string{
			"none": "No compression.",
			"gzip": "Needs `message_encoding: base64`. A message holds at most 16 MiB once it is expanded.",
		}).Description("How a message is compressed. With `pack`, it is filled by its compressed size.").Default("none"),
		service.NewObjectField(fieldPack, append([]*service.ConfigField{
			service.NewBoolField("enabled").Description("Whether rows are packed.").Default(false),
		}, packFields...)...).
			Description("Many rows in each message: a JSON array for `json`, and lines for `text` and `raw`."),
		service.NewObjectField(fieldLargeRows,
			service.NewStringField("container").Description("The blob container, which must exist."),
			guarded(service.NewStringField(fieldEndpoint)).Description("The address of the blob service. By default, that of the queue's account.").Optional(),
			service.NewStringField(fieldSASToken).Description("A shared access signature for the container, with `sp=w` to send or `sp=r` to read. By default, the queue's credential.").Secret().Optional(),
		).
			Description("A row that cannot fit in a message, up to 16 MiB, is stored as a blob, and its message is a pointer to that.").
			Optional(),
	}
}

// TimeoutField returns the field that bounds one operation.
func TimeoutField(description string) *service.ConfigField {
	return service.NewIntField(fieldTimeout).Description(description).Default(60000)
}

// Shared reads the AccountFields, the MessageFields and the TimeoutField.
func (r *Reader) Shared() Shared {
	s := Shared{QueueName: r.Name(fieldQueueName), Timeout: time.Duration(r.Positive(fieldTimeout, math.MaxInt32)) * time.Millisecond}
	account, hasAccount := r.account()
	if hasAccount {
		var err error
		s.Address, err = queue.NewAddress(account, s.QueueName)
		s.hasAccount = r.Keep(err)
	}
	s.Payload = payload.Config{
		Format:        payload.Format(r.Choice(fieldFormat, "json", "text", "raw")),
		Delimiter:     r.Get(r.FieldString, fieldDelimiter),
		Quote:         r.Choice(fieldQuoting, "auto", "none") == "auto",
		Columns:       r.Get(r.FieldStringList, fieldColumns),
		ColumnTypes:   r.Get(r.FieldStringMap, fieldColumnTypes),
		ColumnFormats: r.Get(r.FieldStringMap, fieldColumnFormats),
	}
	s.Wire = wire.Config{
		JSON:      s.Payload.Format == payload.JSON,
		Pack:      r.Get(r.FieldBool, fieldPack+".enabled"),
		Gzip:      r.Choice(fieldCompression, "none", "gzip") == "gzip",
		Base64:    r.Choice(fieldEncoding, "none", "base64") == "base64",
		LargeRows: r.Has(fieldLargeRows),
	}
	r.checkMessages(s.Payload, s.Wire)
	if s.Wire.LargeRows {
		s.Container = r.container(s)
	}
	return s
}

func (r *Reader) checkMessages(rows payload.Config, messages wire.Config) {
	if messages.Gzip && !messages.Base64 {
		r.Fail(fieldCompression, "gzip is binary; set message_encoding: base64")
	}
	const isIgnored = "is only for format text; remove it, or set format: text"
	switch isText := rows.Format == payload.Text; {
	case rows.Delimiter == "":
	case !isText && rows.Delimiter != usualDelimiter:
		r.Fail(fieldDelimiter, isIgnored)
	case !isText && r.Get(r.FieldString, fieldQuoting) != "" && !rows.Quote:
		r.Fail(fieldQuoting, isIgnored)
	case !messages.Base64 && wire.CheckXML([]byte(rows.Delimiter)) != nil:
		r.Fail(fieldDelimiter, "XML cannot carry this character; set message_encoding: base64")
	case messages.Pack && strings.Contains(rows.Delimiter, "\n"):
		r.Fail(fieldDelimiter, "with pack, a line feed separates rows; choose another delimiter")
	}
}

func (r *Reader) container(s Shared) *storage.Resource {
	name := r.Name(fieldLargeRows + ".container")
	endpoint := r.Setting(fieldLargeRows+"."+fieldEndpoint, "https://myaccount.blob.core.windows.net")
	token := r.Secret(fieldLargeRows+"."+fieldSASToken, exampleSAS)
	if !s.hasAccount {
		return nil
	}
	account, err := s.Address.Account().Blobs(endpoint, token)
	if !r.Keep(err) {
		return nil
	}
	container, err := account.Resource(name)
	r.Keep(err)
	return &container
}

// Sibling reads the name of another queue of the same account.
func (r *Reader) Sibling(s Shared, field string) *queue.Address {
	name := r.Name(field)
	if name == s.QueueName {
		r.Fail(field, "must not be queue_name itself")
	}
	if !s.hasAccount {
		return nil
	}
	address, err := queue.NewAddress(s.Address.Account(), name)
	r.Keep(err)
	return &address
}
