package survey

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
)

// pure lists the engine's processors that touch nothing outside the process.
// Those that use a cache are among them, since a preview's caches are in memory.
var pure = []string{
	"archive", "benchmark", "bloblang", "bounds_check", "branch", "cache", "cached", "catch", "compress", "crash",
	"decompress", "dedupe", "for_each", "grok", "group_by", "group_by_value", "insert_part", "jmespath", "jq",
	"json_schema", "log", "mapping", "metric", "mutation", "noop", "parallel", "parse_log", "processors", "rate_limit",
	"resource", "retry", "select_parts", "sleep", "split", "switch", "sync_response", "try", "unarchive", "while", "workflow",
}

// IsPure reports whether a processor of that name is known to have no side effects.
func IsPure(name string) bool { return slices.Contains(pure, name) }

var (
	// readsOtherRows matches the Bloblang methods that bring one row's content into another.
	readsOtherRows = regexp.MustCompile(`\.from(_all)?\(`)
	readsTheBatch  = regexp.MustCompile(`\bbatch_(index|size)\(`)
	readsAFile     = regexp.MustCompile(`(?m)^\s*(from|import) "`)
)

func (c *component) text() string { return fmt.Sprint(c.config) }

// isUnknown matches a processor that may merge, split or rebuild messages for all we know.
func isUnknown(c *component) bool {
	if c.is(kindProcessor, "resource") {
		return len(c.children) == 0
	}
	isKnown := IsPure(c.name) || c.is(kindProcessor, "command", "http", "subprocess")
	return c.kind == kindProcessor && (!isKnown || readsAFile.MatchString(c.text()))
}

// mergesUnseen matches a processor that can make one message of several rows, with no word to the ledger.
func mergesUnseen(c *component) bool {
	return c.kind == kindProcessor && len(c.children) == 0 && readsOtherRows.MatchString(c.text())
}

func isArchive(c *component) bool { return c.is(kindProcessor, "archive") }

// groups matches what makes several batches of one. The engine then ties a failure to single rows.
func groups(c *component) bool {
	return c.is(kindProcessor, "split", "group_by", "group_by_value") || c.is(kindOutput, "switch")
}

// multiplies matches what can make several messages of one row.
func multiplies(c *component) bool {
	return c.is(kindProcessor, "unarchive", "insert_part", "select_parts") || isUnknown(c)
}

// ignoresBatches matches the components that do the same to a row whatever batch it is in.
func ignoresBatches(c *component) bool {
	switch c.kind {
	case kindProcessor:
		return c.is(kindProcessor, "mapping", "mutation", "bloblang", "noop") && !isUnknown(c) && !mergesUnseen(c) && !readsTheBatch.MatchString(c.text())
	case kindInput:
		return isOurInput(c) || c.name == "resource"
	case kindOutput:
		return isOurOutput(c) || c.is(kindOutput, "resource", "file", "stdout", "drop", catalog.StdoutOutput)
	case kindBuffer:
		return c.name == "none"
	}
	return true
}
