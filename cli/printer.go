package cli

import (
	"bufio"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/terminal"
)

const flagJSON = "json"

// stdout is the real one. A command points os.Stdout elsewhere, since the engine logs to that.
var stdout = os.Stdout

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: flagJSON, Usage: "print each message as a JSON string, for texts of several lines", DisableDefaultText: true}
}

// printer writes messages, one a line: exactly to a pipe, and harmlessly to a terminal.
type printer struct {
	asJSON, toTerminal bool

	mu  sync.Mutex
	out *bufio.Writer
}

func newPrinter(out io.Writer, asJSON bool) *printer {
	return &printer{asJSON: asJSON, toTerminal: terminal.Is(out), out: bufio.NewWriterSize(out, 64<<10)}
}

// checkText refuses binary, which neither a line nor a JSON string can hold.
func checkText(text []byte) error {
	if !utf8.Valid(text) {
		return fault.New(fault.InvalidUTF8, "it is binary, and cannot be printed as text; add --gzip if it is compressed, or else leave out --base64")
	}
	return nil
}

func (p *printer) hasFailed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.out.Write(nil)
	return err != nil
}

func (p *printer) print(text []byte) {
	if p.asJSON {
		text, _ = jsontext.AppendQuote(nil, text)
	}
	if p.toTerminal && p.asJSON {
		text = escapeInJSON(string(text))
	} else if p.toTerminal {
		text = []byte(terminal.Escape(string(text)))
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	// The writer keeps its first error for flush.
	_, _ = p.out.Write(text)
	_ = p.out.WriteByte('\n')
	if p.toTerminal {
		_ = p.out.Flush()
	}
}

func (p *printer) flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Flush()
}

// escapeInJSON escapes the control characters that JSON leaves as they are.
func escapeInJSON(text string) []byte {
	var escaped strings.Builder
	for _, r := range text {
		if terminal.IsControl(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return []byte(escaped.String())
}
