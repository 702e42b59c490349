package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/azqueueconnect/azqueue-connect/internal/options"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// Event Hubs asks for a request timeout of a minute, and drops a connection that is idle for four.
const requestTimeout, metadataAge = time.Minute, 3 * time.Minute

type config struct {
	brokers, topics     []string
	group               string
	replay, startsAtEnd bool
	batchBytes          int
	commitPeriod        time.Duration
	// connection is what it takes to talk to the brokers, and consumption the rest.
	connection, consumption []kgo.Opt
}

// load adds TLS to what parse gives. Lint leaves that out, since it reads files of keys.
func load(parsed *service.ParsedConfig) (config, error) {
	c, err := options.Read(parsed, parse)
	if err != nil {
		return c, err
	}
	tlsConfig, enabled, err := parsed.FieldTLSToggled(fieldTLS)
	if err != nil {
		return c, fmt.Errorf("%s: %w", fieldTLS, err)
	}
	if enabled {
		c.connection = append(c.connection, kgo.DialTLSConfig(cmp.Or(tlsConfig, &tls.Config{MinVersion: tls.VersionTLS12})))
	}
	return c, nil
}

func parse(r *options.Reader) config {
	c := config{brokers: commaList(r, fieldSeedBrokers), topics: commaList(r, fieldTopics), replay: r.Get(r.FieldBool, service.AutoRetryNacksToggleFieldName)}
	if text := r.Optional(fieldBatchBytes); text != "" {
		size, err := humanize.ParseBytes(text)
		if err != nil || size > 1<<30 {
			r.Fail(fieldBatchBytes, "must be a size such as 32KB")
		}
		c.batchBytes = int(size)
	}
	c.connection = parseConnection(r, c.brokers)

	start := r.Choice(fieldStartOffset, "earliest", "latest", "committed")
	c.startsAtEnd = start == "latest"
	isolation := kgo.ReadCommitted()
	if r.Choice(fieldIsolation, "read_committed", "read_uncommitted") == "read_uncommitted" {
		isolation = kgo.ReadUncommitted()
	}
	c.consumption = []kgo.Opt{
		kgo.ConsumeTopics(c.topics...),
		kgo.ConsumeStartOffset(map[string]kgo.Offset{
			"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd(), "committed": kgo.NewOffset().AtCommitted(),
		}[start]),
		// The client would pass over lost records, and tell only its logger.
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(isolation),
		// So that a commit passes a transaction's marker.
		kgo.KeepControlRecords(),
		// Memory must not grow with the backlog. A larger record batch still gets through.
		kgo.FetchMaxBytes(1 << 20),
		kgo.FetchMaxPartitionBytes(256 << 10),
		// A partition that is newly assigned waits for the fetch under way.
		kgo.FetchMaxWait(500 * time.Millisecond),
	}

	c.commitPeriod = duration(r, fieldCommitPeriod, 100*time.Millisecond)
	session := duration(r, fieldSessionTimeout, time.Second)
	if r.Has(fieldGroup) {
		if c.group = r.Text(fieldGroup, "group"); c.group == "" {
			r.Fail(fieldGroup, "is blank; name the group, or remove the field to read without one")
		}
		// The client's own commits never go back, and after a rewind they must.
		c.consumption = append(c.consumption, kgo.ConsumerGroup(c.group), kgo.DisableAutoCommit(),
			kgo.SessionTimeout(session), kgo.HeartbeatInterval(min(3*time.Second, session/3)))
	}
	return c
}

func duration(r *options.Reader, field string, least time.Duration) time.Duration {
	value, err := time.ParseDuration(r.Text(field, least.String()))
	if err != nil || value < least {
		r.Fail(field, "must be a duration of at least %s", least)
	}
	return value
}

func commaList(r *options.Reader, field string) []string {
	entries := r.Get(r.FieldStringList, field)
	items := strings.Fields(strings.ReplaceAll(strings.Join(entries, ","), ",", " "))
	if len(items) == 0 && (len(entries) == 0 || !r.IsLinting()) {
		r.Fail(field, "must not be empty")
	}
	return items
}

func parseConnection(r *options.Reader, brokers []string) []kgo.Opt {
	connection := []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID(r.Get(r.FieldString, fieldClientID)),
		kgo.RequestTimeoutOverhead(requestTimeout), kgo.MetadataMaxAge(metadataAge),
	}
	if len(brokers) > 0 && kgo.ValidateOpts(connection...) != nil {
		r.Fail(fieldSeedBrokers, "each must be host:port, and %s at most 256 bytes", fieldClientID)
	}
	var mechanisms []sasl.Mechanism
	r.Each(fieldSASL, func(entry *options.Reader) {
		name := entry.Choice(fieldMechanism, "plain", "scram-sha-256", "scram-sha-512", mechanismEntra, "none")
		switch {
		case name == "none":
		case name != mechanismEntra:
			mechanisms = append(mechanisms, byPassword(entry, name))
		case !r.Get(r.FieldBool, fieldTLS+".enabled"):
			entry.Fail(fieldMechanism, "entra_id sends a bearer token; set tls.enabled: true")
		default:
			mechanisms = append(mechanisms, byEntra(entry, brokers))
		}
	})
	return append(connection, kgo.SASL(mechanisms...))
}

func byPassword(r *options.Reader, mechanism string) sasl.Mechanism {
	// Only the line end that a secret file leaves is dropped: a password may hold anything else.
	user, password := r.Text(fieldUsername, "user"), strings.TrimRight(r.Text(fieldPassword, "password"), "\r\n")
	if user == "" || password == "" {
		r.Fail(fieldUsername, "it and %s must not be blank", fieldPassword)
	}
	if r.Has(mechanismEntra) {
		r.Fail(mechanismEntra, "is only for mechanism: entra_id; remove it")
	}
	switch mechanism {
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

// byEntra signs in as Event Hubs asks: OAUTHBEARER, with a token for the namespace's own host.
func byEntra(r *options.Reader, brokers []string) sasl.Mechanism {
	if slices.ContainsFunc([]string{fieldUsername, fieldPassword}, func(field string) bool { return r.Optional(field) != "" }) {
		r.Fail(fieldUsername, "it and %s are not for mechanism entra_id; remove them", fieldPassword)
	}
	entra := r.Entra()
	if !r.Keep(entra.Check()) || r.IsLinting() || len(brokers) == 0 {
		return nil
	}
	source, err := storage.NewTokenSource(entra, nil)
	r.Keep(err)
	host, _, _ := strings.Cut(brokers[0], ":")
	request := policy.TokenRequestOptions{Scopes: []string{"https://" + host + "/.default"}}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source.GetToken(ctx, request)
		return oauth.Auth{Token: token.Token}, err
	})
}
