package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	_ "github.com/azqueueconnect/azqueue-connect/internal/kafka"
	_ "github.com/azqueueconnect/azqueue-connect/internal/prometheus"
)

var update = flag.Bool("update", false, "rewrite docs/fields.md from the specs")

func TestTheFieldReferenceIsCurrent(t *testing.T) {
	env := service.GlobalEnvironment()
	var page strings.Builder
	page.WriteString("# Fields\n\nGenerated from the components' specs by `go test ./cli -update`. `redpanda` and `prometheus` are in the binary only.\n")
	for _, c := range []struct {
		kind, name string
		find       func(string) (*service.ConfigView, bool)
	}{
		{"Output", catalog.QueueComponent, env.GetOutputConfig},
		{"Input", catalog.QueueComponent, env.GetInputConfig},
		{"Input", "file", env.GetInputConfig},
		{"Input", "csv", env.GetInputConfig},
		{"Input", "redpanda", env.GetInputConfig},
		{"Scanner", "lines", env.GetScannerConfig},
		{"Scanner", "csv", env.GetScannerConfig},
		{"Scanner", "json_documents", env.GetScannerConfig},
		{"Scanner", "dead_letters", env.GetScannerConfig},
		{"Output", catalog.StdoutOutput, env.GetOutputConfig},
		{"Metrics", "prometheus", env.GetMetricsConfig},
	} {
		view, found := c.find(c.name)
		require.True(t, found, c.name)
		data, err := view.TemplateData()
		require.NoError(t, err)
		fmt.Fprintf(&page, "\n## %s `%s`\n\n%s\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", c.kind, c.name, strings.TrimSpace(data.Summary+" "+data.Description))
		for _, field := range data.Fields {
			if !strings.HasPrefix(field.FullName, "tls.") {
				page.WriteString(fieldLine(field))
			}
		}
	}

	const path = "../docs/fields.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o600))
	}
	current, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.True(t, page.String() == string(current), "run go test ./cli -update") //nolint:testifylint // Equal would print the page
}

// The engine's descriptions of these link to its own manual.
var enginesFields = map[string]string{
	"scanner": "How a file is cut into rows: `lines`, `csv`, `json_array`, `decompress` and others.",
	"tls":     "The engine's TLS block: `enabled`, `root_cas_file`, `client_certs` and others.",
}

func fieldLine(field service.TemplateDataPluginField) string {
	meaning := []string{cmp.Or(enginesFields[field.FullName], strings.TrimSpace(field.Description))}
	for _, option := range field.AnnotatedOptions {
		meaning = append(meaning, fmt.Sprintf("<br>`%s`: %s", option[0], option[1]))
	}
	if len(field.Options) > 0 {
		meaning = append(meaning, "One of `"+strings.Join(field.Options, "`, `")+"`.")
	}
	if field.IsSecret {
		meaning = append(meaning, "Secret.")
	} else if field.IsInterpolated {
		meaning = append(meaning, "Interpolated.")
	}
	byDefault := ""
	if field.DefaultMarshalled != "" {
		byDefault = "`" + field.DefaultMarshalled + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", field.FullName, field.Type, byDefault, strings.ReplaceAll(strings.Join(meaning, " "), "|", `\|`))
}

func TestTheDocsConfigsLintAndTheirLinksLeadSomewhere(t *testing.T) {
	linter := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().SetSkipEnvVarCheck(true)
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	configs := 0
	for _, path := range append(pages, "../README.md") {
		page, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```yaml\n((?:in|out)put:.*?)```").FindAllSubmatch(page, -1) {
			lints, err := linter.LintYAML(block[1])
			require.NoError(t, err, path)
			assert.Empty(t, lints, path)
			configs++
		}
		for _, link := range regexp.MustCompile(`\]\(([^:#)]+)[#)]`).FindAllSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), string(link[1])))
			require.NoError(t, err, path)
		}
	}
	assert.Positive(t, configs)
}
