package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const module = "github.com/azqueueconnect/azqueue-connect"

func goCommand(t *testing.T, folder string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// customBuild builds a module of its own from the given files, and checks that it links no more than it needs.
func customBuild(t *testing.T, sources ...string) (program string) {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	folder := t.TempDir()
	for i, source := range sources {
		require.NoError(t, os.WriteFile(filepath.Join(folder, string(rune('a'+i))+".go"), []byte(source), 0o600))
	}
	goCommand(t, folder, "mod", "init", "example.test/custom")
	goCommand(t, folder, "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+root)
	// Our checksums cover all that it needs, so the build looks nothing up.
	sums, err := os.ReadFile("../go.sum")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go.sum"), sums, 0o600))
	goCommand(t, folder, "build", "-mod=mod", "-o", "custom.exe", ".")

	packages := goCommand(t, folder, "list", "-deps", ".")
	for _, unwanted := range []string{"franz-go", "client_golang", "queuetest", "testify"} {
		assert.NotContains(t, packages, unwanted)
	}
	return filepath.Join(folder, "custom.exe")
}

func plainBuild(t *testing.T, imports string) string {
	return customBuild(t, `package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	`+imports+`
)

func main() { service.RunCLI(context.Background()) }
`)
}

func TestOneImportAddsOneComponent(t *testing.T) {
	t.Parallel()
	components := func(program string) []string {
		return splitLines(command{program: program, args: []string{"list"}}.run(t, 0).stdout.String())
	}
	bare, builds := components(plainBuild(t, "")), map[string]string{}
	for _, part := range []string{"input", "output"} {
		builds[part] = plainBuild(t, `_ "`+module+"/"+part+`"`)
		with := components(builds[part])
		at := slices.Index(with, "  - azure_queue_storage_seatunnel")
		require.GreaterOrEqual(t, at, 0)
		assert.Equal(t, bare, slices.Delete(with, at, at+1))
	}

	name, _ := newQueue(t, azurite.Account)
	dead, received := writeFile(t, "dead", ""), writeFile(t, "received", "")
	input := writeFile(t, "rows", lines(append([]string{rowOfSize(0, 70_000)}, sample...)))
	env := accountEnv(azurite.Account, name, "INPUT_FILE="+input, "DEAD_LETTER_FILE="+dead, "OUTPUT_FILE="+received)
	command{program: builds["output"], config: "config/custom_build_file.yaml", env: env}.run(t, 0)
	command{program: builds["input"], config: "config/queue_to_file.yaml", env: env}.run(t, 0)
	assert.ElementsMatch(t, sample, linesOf(t, received))
	assert.Regexp(t, `^\{"code":"too_large"`, linesOf(t, dead)[0])

	t.Run("the engine's own input loses no merged row in an outage", func(t *testing.T) {
		requireGeneratedRowsSurviveAnOutage(t, builds["output"])
	})
}

const hostsOwnInput = `package main

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

func init() {
	service.MustRegisterInput("redpanda", service.NewConfigSpec(), func(*service.ParsedConfig, *service.Resources) (service.Input, error) {
		return nil, errors.New("the host's own")
	})
}
`

func TestTheREADMEsCustomBuildIsAsSafeAsTheBinary(t *testing.T) {
	t.Parallel()
	custom := customBuild(t, firstExample(t, "README.md", "go"), hostsOwnInput)

	server, good := standIn(t, queuetest.Behaviour{}), numbered(19)
	input := "INPUT_FILE=" + writeFile(t, "rows", lines(slices.Insert(slices.Clone(good), 10, rowOfSize(0, 70_000))))
	run := command{program: custom, config: "config/json_connection_string.yaml", env: accountEnv(server.Account, "events", input)}.run(t, 1)
	requireSameRows(t, good, server.Texts())
	assert.Contains(t, run.stderr.String(), "line 11: too_large")

	wrongKey := outputWith("events", byKey(server.Endpoint, queuetest.WrongKey), "operation_timeout_ms: 3600000")
	assert.Contains(t, command{program: custom, config: stream(fileOf(t, "{}"), wrongKey)}.run(t, 1).stderr.String(), "auth_failed")
	assert.Contains(t, command{program: custom, config: stream("{redpanda: {}}", "{drop: {}}")}.run(t, 1).stderr.String(), "the host's own")
	help := command{program: custom, args: []string{"--help"}}.run(t, 0).stdout.String()
	for name := range strings.FieldsSeq("send receive move check preview peek run lint") {
		assert.Contains(t, help, "\n   "+name+" ")
	}
}
