package cli

import (
	"fmt"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
)

func (p program) checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "Check the queues, containers and topics of a config",
		ArgsUsage: "CONFIG | --queue NAME",
		Description: `Tries each endpoint and credential, and changes nothing. The exit status is 1
if something cannot be used. What a narrow credential cannot tell is
"unknown".

  azqueue-connect check --queue orders
  azqueue-connect check -e production.env stream.yaml`,
		Flags:  append([]cli.Flag{queueFlag("a queue to check, in place of a config")}, configFlags()...),
		Action: p.check,
	}
}

func (p program) check(c *cli.Context) error {
	targets, err := p.findTargets(c)
	if err != nil {
		return err
	}
	reports, errs := make([]string, len(targets)), make([]error, len(targets))
	var checks sync.WaitGroup
	for i, t := range targets {
		checks.Go(func() {
			defer t.Close()
			var findings []catalog.Finding
			findings, errs[i] = t.Check(c.Context)
			reports[i] = checkReport(t.name, findings, errs[i])
		})
	}
	checks.Wait()

	for i, report := range reports {
		fmt.Fprint(stdout, report)
		if errs[i] != nil {
			err = errAlreadySaid
		}
	}
	return err
}

func checkReport(name string, findings []catalog.Finding, err error) string {
	result := catalog.Finding{Subject: "result", State: "ok"}
	if err != nil {
		result.State = err.Error()
	}
	var report strings.Builder
	fmt.Fprintln(&report, terminal.Escape(name))
	for _, finding := range append(findings, result) {
		fmt.Fprintln(&report, terminal.Escape(fmt.Sprintf("  %-12s %s", finding.Subject+":", finding.State)))
	}
	return report.String()
}
