package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

func TestProgressLine(t *testing.T) {
	totals := ledger.Totals{Read: 2000, BytesRead: 500, Size: 1000}
	totals.Fates[ledger.Stored], totals.Fates[ledger.Rejected] = 998, 2
	assert.Equal(t, "1000 rows, 100/s, 2 rejected, 25%, 30s left", progressLine(totals, 10*time.Second))
	totals.Restored = 500
	assert.Equal(t, "1000 rows, 50/s, 2 rejected, 25%, 1m0s left", progressLine(totals, 10*time.Second), "a resumed run")
	totals.Unsized = true
	assert.Equal(t, "1000 rows, 50/s, 2 rejected", progressLine(totals, 10*time.Second), "a pipe has no size")
}

func TestTheCommandToGoOnIsQuotedAndHoldsNoSecret(t *testing.T) {
	assert.Equal(t, `aq send 'it'\''s *.csv' --set output.x.account_key=REDACTED --set 'sas_token=${TOKEN}'`,
		commandLine([]string{"aq", "send", "it's *.csv", "--set", "output.x.account_key=a2V5", "--set", "sas_token=${TOKEN}"}))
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
