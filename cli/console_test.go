package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/files"
)

func TestProgressLine(t *testing.T) {
	totals := files.Totals{Read: 2000, Acknowledged: 998, Rejected: fault.Tally{"too_large": 2}, BytesRead: 500, Size: 1000}
	assert.Equal(t, "1000 rows, 100/s, 2 rejected, 25%, 30s left", progressLine(totals, 10*time.Second))
	assert.Equal(t, "5 rows, 5/s", progressLine(files.Totals{Read: 5, Acknowledged: 5}, time.Second), "a pipe has no size")
}

func TestATerminalGetsControlCharactersEscaped(t *testing.T) {
	for asJSON, want := range map[bool]string{false: `a\n\x1b[2J\u009b` + "\n", true: `"a\n\u001b[2J\u009b"` + "\n"} {
		var shown strings.Builder
		out := newPrinter(&shown, asJSON)
		out.toTerminal = true
		out.print([]byte("a\n\x1b[2J\u009b"))
		require.NoError(t, out.flush())
		assert.Equal(t, want, shown.String())
	}
}
