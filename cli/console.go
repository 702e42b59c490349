package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/survey"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
)

const (
	paintInterval = 250 * time.Millisecond
	// logInterval is for progress that goes to no terminal.
	logInterval = 30 * time.Second

	usualElsewhere = "filtered or taken by another output"
)

// console is standard error during a run: progress, the rows that fail, and the closing line.
// The lock guards the fields below it, and keeps a line from landing inside the progress.
type console struct {
	// isQuiet leaves out progress and the closing line.
	isQuiet bool
	// elsewhere says what became of the rows that no output of ours had.
	elsewhere string
	// reword lets a command name its own flags as the cure.
	reword *strings.Replacer

	mu    sync.Mutex
	shown time.Duration
	// painted is the width of the progress that stands on the terminal's last line.
	painted int
}

func newConsole() *console {
	return &console{elsewhere: usualElsewhere, reword: strings.NewReplacer()}
}

func (c *console) say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paint("")
	sayLine(c.reword.Replace(line))
}

// paint leaves the cursor at the line's start, so that a log line writes over it.
func (c *console) paint(line string) {
	if c.painted > 0 || line != "" {
		fmt.Fprintf(os.Stderr, "\r%-*s\r", c.painted, line)
	}
	c.painted = len(line)
}

func (c *console) showProgress(plan survey.Plan, totals ledger.Totals, elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isQuiet || totals.Finite == 0 || elapsed-c.shown < paintInterval {
		return
	}
	// Someone who is typing rows, or reading them, needs the terminal for that.
	isShared := plan.ReadsStdin && terminal.Is(os.Stdin) || plan.WritesStdout && terminal.Is(stdout)
	switch width := terminal.Width(os.Stderr); {
	case width > 0 && !isShared:
		c.shown = elapsed
		c.paint(fmt.Sprintf("%.*s", width-1, progressLine(totals, elapsed)))
	case width == 0 && elapsed-c.shown >= logInterval:
		c.shown = elapsed
		sayLine("Progress: " + progressLine(totals, elapsed))
	}
}

func progressLine(totals ledger.Totals, elapsed time.Duration) string {
	settled := totals.Read - totals.Unsettled()
	now := settled - totals.Restored
	line := fmt.Sprintf("%d rows, %.0f/s", settled, float64(now)/elapsed.Seconds())
	if bad := totals.Fates[ledger.Rejected] + totals.Fates[ledger.DeadLettered]; bad > 0 {
		line += fmt.Sprintf(", %d rejected", bad)
	}
	if !totals.Unsized && totals.Size > 0 && now > 0 {
		// Reading runs ahead of delivery, so scale by the rows that are settled.
		share := min(1, float64(totals.BytesRead)/float64(totals.Size)) * float64(settled) / float64(totals.Read)
		left := time.Duration(float64(elapsed) * (1 - share) / share * float64(settled) / float64(now))
		line += fmt.Sprintf(", %d%%, %s left", int(100*share), left.Round(time.Second))
	}
	return line
}

func (c *console) close(end ending, hasCheckpoint bool) {
	if end.cause != nil {
		c.say(end.cause.Error())
	}
	if c.isQuiet {
		return
	}
	if end.OnlyDeadLetters() && end.Busy == 0 {
		c.say("Not one row was good, which points to a wrong setting. The dead letters, or the lines above, give the reasons.")
	}
	c.say(end.line(c.elsewhere))
	if hasCheckpoint && end.isEarly() {
		c.say("To go on from here, run: " + commandLine(os.Args))
	}
}

var (
	plainWord = regexp.MustCompile(`^[\w./:=@%+,-]+$`)
	// secretSetting matches the value of a --set that may be a credential.
	secretSetting = regexp.MustCompile(`(?is)((?:connection_string|account_key|sas_token|client_secret|password)["']?\s*[=:])[\s"']*[^$\s"'].*`)
)

// commandLine quotes arguments for a shell.
func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = secretSetting.ReplaceAllString(arg, "${1}REDACTED"); !plainWord.MatchString(words[i]) {
			words[i] = "'" + strings.ReplaceAll(words[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
