package sink

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/payload"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// maxInFlight stops a slip of the finger from starting millions of goroutines.
// One address has no more ports to connect from.
const maxInFlight = 65535

// credentialFields lists the fields that each authentication type takes.
var credentialFields = map[string][]string{
	modeConnectionString: {fieldConnectionString},
	modeSharedKey:        {fieldEndpoint, fieldAccountName, fieldAccountKey},
	modeSAS:              {fieldEndpoint, fieldSASToken},
	modeEntra:            {fieldEndpoint, fieldEntra},
}

// Config is an output's config, parsed and checked.
type Config struct {
	Queue   queue.Config
	Payload payload.Config
	delay   delayRule
}

// parse checks everything itself, since lint can be turned off and cannot see secrets.
func parse(parsed *service.ParsedConfig) (Config, error) {
	f := &fields{parsed: parsed}
	var config Config

	config.Queue = queue.Config{
		Address:     f.address(),
		MaxInFlight: f.positive(maxInFlight, fieldMaxInFlight),
		Timeout:     time.Duration(f.positive(math.MaxInt32, fieldTimeout)) * time.Millisecond,
		TTLSeconds:  f.ttl(),
	}
	config.Payload = payload.Config{
		Format:      payload.Format(f.choice(fieldFormat, "json", "text", "raw")),
		Delimiter:   read(f, parsed.FieldString, fieldDelimiter),
		Quote:       f.choice(fieldQuoting, "auto", "none") == "auto",
		Base64:      f.choice(fieldEncoding, "none", "base64") == "base64",
		Columns:     read(f, parsed.FieldStringList, fieldColumns),
		ColumnTypes: read(f, parsed.FieldStringMap, fieldColumnTypes),
		Pack:        read(f, parsed.FieldBool, fieldPack, fieldPackEnabled),
	}
	if parsed.Contains(fieldPack, fieldPackMaxRows) {
		config.Payload.PackMaxRows = f.positive(math.MaxInt32, fieldPack, fieldPackMaxRows)
	}
	config.delay = f.delay(config.Queue.TTLSeconds)
	return config, f.err
}

// fields reads a config and keeps the first error.
type fields struct {
	parsed *service.ParsedConfig
	err    error
}

func (f *fields) keep(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *fields) fail(field, format string, args ...any) {
	f.keep(fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

func read[T any](f *fields, get func(...string) (T, error), path ...string) T {
	value, err := get(path...)
	f.keep(err)
	return value
}

func (f *fields) choice(field string, options ...string) string {
	chosen := strings.ToLower(read(f, f.parsed.FieldString, field))
	if !slices.Contains(options, chosen) {
		f.fail(field, "must be one of %s", strings.Join(options, ", "))
	}
	return chosen
}

func (f *fields) positive(most int, path ...string) int {
	n := read(f, f.parsed.FieldInt, path...)
	if n < 1 || n > most {
		f.fail(strings.Join(path, "."), "must be 1 to %d", most)
	}
	return n
}

// credential returns "" only for a field that is absent. A blank one is an
// error, since an unset variable must not select another way to authenticate.
func (f *fields) credential(path ...string) string {
	if !f.parsed.Contains(path...) {
		return ""
	}
	value := storage.Trim(read(f, f.parsed.FieldString, path...))
	if value == "" {
		f.fail(strings.Join(path, "."), "is blank; is its environment variable set?")
	}
	return value
}

func (f *fields) address() queue.Address {
	name := read(f, f.parsed.FieldString, fieldQueueName)
	mode := f.choice(fieldAuthentication, modeConnectionString, modeSharedKey, modeSAS, modeEntra)
	for _, field := range []string{fieldConnectionString, fieldEndpoint, fieldAccountName, fieldAccountKey, fieldSASToken, fieldEntra} {
		switch takes, has := slices.Contains(credentialFields[mode], field), f.parsed.Contains(field); {
		case has && !takes:
			f.fail(field, "is not for authentication_type %s; remove it", mode)
		case takes && !has && field != fieldEntra:
			f.fail(field, "is required for authentication_type %s", mode)
		}
	}

	var account storage.Account
	var err error
	switch endpoint := f.credential(fieldEndpoint); mode {
	case modeConnectionString:
		account, err = storage.FromConnectionString(f.credential(fieldConnectionString))
	case modeSharedKey:
		account, err = storage.WithSharedKey(endpoint, f.credential(fieldAccountName), f.credential(fieldAccountKey))
	case modeSAS:
		account, err = storage.WithSAS(endpoint, f.credential(fieldSASToken))
	case modeEntra:
		account, err = storage.WithEntra(endpoint, storage.Entra{
			TenantID:     f.credential(fieldEntra, fieldTenantID),
			ClientID:     f.credential(fieldEntra, fieldClientID),
			ClientSecret: f.credential(fieldEntra, fieldClientSecret),
		})
	}
	if err != nil {
		f.keep(err)
		return queue.Address{}
	}
	address, err := queue.NewAddress(account, name)
	f.keep(err)
	return address
}
