package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "Check each queue in a config: its endpoint, its credential, and that it exists",
		ArgsUsage: "CONFIG",
		Description: `Sends nothing, and changes nothing. The exit status is 1 if any queue cannot take
messages. What a credential that may only add messages cannot tell is "unknown".

  azqueue-connect check config/json_connection_string.yaml
  azqueue-connect check -e production.env -r queues.yaml stream.yaml`,
		Flags:  configFlags(),
		Action: check,
	}
}

func check(c *cli.Context) error {
	destinations, err := findDestinations(c)
	if err != nil {
		return err
	}
	reports, errs := make([]string, len(destinations)), make([]error, len(destinations))
	var checks sync.WaitGroup
	for i, d := range destinations {
		checks.Go(func() { reports[i], errs[i] = checkOne(c.Context, d) })
	}
	checks.Wait()

	for i, report := range reports {
		fmt.Fprint(c.App.Writer, report)
		if errs[i] != nil {
			err = errAlreadySaid
		}
	}
	return err
}

func checkOne(ctx context.Context, d destination) (string, error) {
	var properties queue.Properties
	client, err := queue.New(d.config.Queue, nil)
	if err == nil {
		defer client.Close()
		properties, err = client.Probe(ctx, queue.Sending)
	}

	endpoint, credential, exists, result := "reachable", "good", "unknown", "ok"
	switch {
	case err == nil && properties.Readable:
		exists = fmt.Sprintf("exists, with about %d messages", properties.Depth)
	case err == nil:
		credential, exists = "genuine", "unknown, since the credential may not read its properties"
	case fault.CodeOf(err) == fault.QueueNotFound:
		exists = "missing"
	case fault.CodeOf(err) == fault.AuthFailed:
		// An Entra ID failure comes before any request to the endpoint.
		if credential = "bad"; d.config.Queue.Address.Account().UsesEntra() {
			endpoint = "unknown"
		}
	default:
		endpoint, credential = "not usable", "unknown"
	}
	if err != nil {
		result = err.Error()
	}

	var report strings.Builder
	fmt.Fprintf(&report, "%s\n  endpoint:    %s\n  credential:  %s\n  queue:       %s\n", d.name, endpoint, credential, exists)
	if account := d.config.Queue.Address.Account(); account.UsesSAS() {
		fmt.Fprintf(&report, "  SAS expiry:  %s\n", describeExpiry(account))
	}
	fmt.Fprintf(&report, "  result:      %s\n", result)
	return report.String(), err
}

func describeExpiry(account storage.Account) string {
	expiry, known := account.SASExpiry()
	if !known {
		return "unknown, since the token leaves it to a stored policy"
	}
	return fmt.Sprintf("%s (%s)", expiry.Format(time.RFC3339), humanize.Time(expiry))
}
