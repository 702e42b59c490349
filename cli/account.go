package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/sink"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// The Azure CLI's variables.
const (
	envConnectionString = "AZURE_STORAGE_CONNECTION_STRING"
	envAccount          = "AZURE_STORAGE_ACCOUNT"
	envKey              = "AZURE_STORAGE_KEY"
	envSAS              = "AZURE_STORAGE_SAS_TOKEN"
	envEndpoint         = "AZURE_STORAGE_SERVICE_ENDPOINT"
)

const credentialsHelp = `The credential is the first of these that is set:
  ` + envConnectionString + `
  ` + envAccount + ` with ` + envKey + ` or ` + envSAS + `
  ` + envAccount + ` alone, which signs in with Entra ID
` + envEndpoint + ` overrides the address.`

const (
	flagQueue       = "queue"
	flagCreateQueue = "create-queue"
	flagBase64      = "base64"
	flagGzip        = "gzip"
	flagPack        = "pack"
)

func queueFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: flagQueue, Aliases: []string{"q"}, Usage: "`NAME` of " + usage}
}

func encodingFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: flagBase64, Usage: "messages are in base64, as Azure Functions expects", DisableDefaultText: true},
		&cli.BoolFlag{Name: flagGzip, Usage: "messages are compressed; this implies --base64", DisableDefaultText: true},
	}
}

func isSet(name string) bool {
	value, _ := lookUp(name)
	return storage.Trim(value) != ""
}

func connectionStringIn(text string) fields {
	return fields{"authentication_type": "connection_string", "connection_string": text}
}

// accountFields returns the credential that the environment holds, with variables in place of its values.
func accountFields() (fields, error) {
	endpoint := "https://" + variable(envAccount) + ".queue.core.windows.net"
	if isSet(envEndpoint) {
		endpoint = variable(envEndpoint)
	}
	switch {
	case isSet(envConnectionString) && isSet(envEndpoint):
		return connectionStringIn(variable(envConnectionString) + ";QueueEndpoint=" + endpoint), nil
	case isSet(envConnectionString):
		return connectionStringIn(variable(envConnectionString)), nil
	case !isSet(envAccount):
		return nil, errors.New("there is no credential; set " + envConnectionString + ", or " + envAccount + " with " + envKey + " or " + envSAS + "; for Entra ID, set only " + envAccount)
	case isSet(envKey):
		return fields{"authentication_type": "shared_key", "endpoint": endpoint, "account_name": variable(envAccount), "account_key": variable(envKey)}, nil
	case isSet(envSAS):
		return fields{"authentication_type": "sas_token", "endpoint": endpoint, "sas_token": variable(envSAS)}, nil
	}
	return fields{"authentication_type": "entra_id", "endpoint": endpoint}, nil
}

// queueFields returns the fields of the queue that a flag names, in the environment's account, as the encoding flags describe it.
func queueFields(c *cli.Context, flag string) (fields, error) {
	if c.String(flag) == "" {
		return nil, usageError(c, "name the queue with --%s", flag)
	}
	if err := storage.CheckName(c.String(flag)); err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	queue, err := accountFields()
	if err != nil {
		return nil, err
	}
	queue["queue_name"] = c.String(flag)
	if c.Bool(flagBase64) || c.Bool(flagGzip) {
		queue["message_encoding"] = "base64"
	}
	if c.Bool(flagGzip) {
		queue["compression"] = "gzip"
	}
	if c.Bool(flagPack) {
		queue["pack"] = fields{"enabled": true}
	}
	return queue, nil
}

func outputShortcut(queue fields) shortcut {
	return shortcut{service.GlobalEnvironment().GetOutputConfig, catalog.QueueComponent, []fields{queue}}
}

// queueAsConfig returns a config for check and peek that has only the queue of --queue.
func queueAsConfig(c *cli.Context) (*builtConfig, error) {
	queue, err := queueFields(c, flagQueue)
	if err != nil {
		return nil, err
	}
	config := newBuiltConfig(fields{"stdin": fields{}}, fields{catalog.QueueComponent: queue})
	config.shortcuts = []shortcut{outputShortcut(queue)}
	return config, config.setAll(c)
}

var variables = regexp.MustCompile(dollar + `\{(\w+)\}`)

// parseQueue returns an output for the same queue and account, with the variables filled in.
func parseQueue(queue fields) (sink.Config, error) {
	account := maps.Clone(queue)
	maps.DeleteFunc(account, func(name string, _ any) bool { return !accountField.MatchString(name) })
	text, err := yaml.Marshal(filledIn(account))
	if err != nil {
		return sink.Config{}, err
	}
	parsed, err := sink.Spec().ParseYAML(string(text), nil)
	if err != nil {
		return sink.Config{}, err
	}
	return sink.Parse(parsed)
}

var accountField = regexp.MustCompile(`^(queue_name|authentication_type|connection_string|endpoint|account_\w+|sas_token|entra_id)$`)

func filledIn(value any) any {
	switch value := value.(type) {
	case fields:
		filled := fields{}
		for name, member := range value {
			filled[name] = filledIn(member)
		}
		return filled
	case string:
		return variables.ReplaceAllStringFunc(value, func(reference string) string {
			text, _ := lookUp(variables.FindStringSubmatch(reference)[1])
			return storage.Trim(text)
		})
	}
	return value
}

func createQueue(ctx context.Context, queue fields) error {
	config, err := parseQueue(queue)
	if err != nil {
		return err
	}
	services, err := sink.Open(config, nil)
	if err != nil {
		return err
	}
	defer services.Close()
	// A credential that may not create queues is still good for one that is there.
	if properties, err := services.Queue.Properties(ctx); err == nil && properties.Readable {
		return nil
	}
	return services.Queue.Create(ctx)
}

var credential = regexp.MustCompile(`(?i)(AccountKey|SharedAccessSignature|[?&]sig)=`)

// misplacedSecret returns the index of an argument that holds a credential, and would be quoted as a
// path that does not exist, or 0. The value of a --set is not quoted, and has a check of its own.
func misplacedSecret(args []string) int {
	isSetFlag := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "-s" || strings.TrimLeft(name, "-") == flagSet
	}
	for i := 1; i < len(args); i++ {
		if credential.MatchString(args[i]) && !isSetFlag(args[i]) && !isSetFlag(args[i-1]) {
			return i
		}
	}
	return 0
}
