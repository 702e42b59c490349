// Package tests runs the built binary as a user would, against Azurite, the
// stand-in and kfake, all on loopback.
package tests

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// patience bounds every wait. It only keeps a broken build from hanging, and measures nothing.
const patience = 90 * time.Second

var (
	// binary has the race detector if the tests do. plainBinary never has, for the largest inputs.
	binary, plainBinary string
	certificate         *queuetest.Certificate
	azurite             *queuetest.Azurite
)

func TestMain(m *testing.M) {
	if err := setUpAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func setUpAndRun(m *testing.M) error {
	folder, err := os.MkdirTemp("", "azqueue-connect-tests-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	plainBinary, binary = filepath.Join(folder, "plain.exe"), filepath.Join(folder, "race.exe")
	builds := [][]string{{"-o", plainBinary}, {"-race", "-o", binary}}
	if info, _ := debug.ReadBuildInfo(); !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		binary, builds = plainBinary, builds[:1]
	}
	for _, flags := range builds {
		if output, err := exec.Command("go", slices.Concat([]string{"build"}, flags, []string{"../cmd/azqueue-connect"})...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
	}
	if certificate, err = queuetest.NewCertificate(folder); err != nil {
		return err
	}
	if azurite, err = queuetest.StartAzurite(os.Stderr, nil); err != nil {
		return err
	}
	defer azurite.Stop()
	m.Run()
	return nil
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// command is one call of the binary, from the repository's root.
type command struct {
	// verb is "run" by default.
	verb string
	// config is the text of one, or the path of one.
	config string
	flags  []string
	// args, if set, is the whole command line, for a command that takes no config.
	args []string
	// stdout, if set, takes the place of the captured one.
	stdout  io.Writer
	env     []string
	stdin   io.Reader
	program string
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr syncBuffer
	exited         chan struct{}
	status         int
	// address is that of its HTTP server.
	address string
}

func (c command) start(t *testing.T) *process {
	t.Helper()
	p := &process{t: t, exited: make(chan struct{}), address: freeAddress(t)}
	path := c.config
	if c.args == nil && !strings.HasSuffix(path, ".yaml") {
		path = writeFile(t, "stream.yaml", c.config)
	}
	args := append([]string{cmp.Or(c.verb, "run")}, c.flags...)
	if c.verb == "" {
		args = append(args, "--set", "http.address="+p.address)
	}

	if args = append(args, path); c.args != nil {
		args = c.args
	}

	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	p.cmd = exec.CommandContext(ctx, cmp.Or(c.program, binary), args...)
	p.cmd.Dir, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = "..", c.stdin, &p.stdout, &p.stderr
	if c.stdout != nil {
		p.cmd.Stdout = c.stdout
	}
	// Nothing is inherited, so that no credential or proxy of the machine takes part.
	p.cmd.Env = append([]string{"SSL_CERT_FILE=" + certificate.CertFile, "GORACE=atexit_sleep_ms=0"}, c.env...)
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		p.status = p.cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.exited
		if output := p.output(); t.Failed() || strings.Contains(output, "DATA RACE") {
			t.Errorf("stdout:\n%.3000s\nstderr:\n%.5000s", p.stdout.String(), p.stderr.String())
		}
	})
	return p
}

// run waits for the command to end with the given status.
func (c command) run(t *testing.T, status int) *process {
	t.Helper()
	return c.start(t).exits(status)
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	<-p.exited
	require.Equal(p.t, status, p.status)
	return p
}

func (p *process) signal(signal os.Signal) *process {
	// The engine starts to catch signals a moment after it mounts /ready, and gives no sign of it.
	until(p.t, func() bool {
		_, body := p.get("/ready")
		return strings.Contains(body, "statuses") || p.hasExited()
	})
	time.Sleep(250 * time.Millisecond)
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(p.t, err)
	}
	return p
}

// kill ends the process with no warning, if it has not ended by itself.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// peakMegabytes returns the most memory that a running process has had so far.
func (p *process) peakMegabytes() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(p.t, err)
	return kilobytes / 1000
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// says waits until the process has printed the text.
func (p *process) says(text string) {
	p.t.Helper()
	until(p.t, func() bool { return p.hasExited() || strings.Contains(p.output(), text) })
	require.Contains(p.t, p.output(), text)
}

// get returns status 0 while the server is not up.
func (p *process) get(path string) (status int, body string) {
	reply, err := http.Get("http://" + p.address + path)
	if err != nil {
		return 0, ""
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

const traceGC = "GODEBUG=gctrace=1"

// liveMegabytes returns the most heap that a collection left, for a process run with traceGC.
func (p *process) liveMegabytes() (most int) {
	found := regexp.MustCompile(`->(\d+) MB, `).FindAllStringSubmatch(p.stderr.String(), -1)
	require.NotEmpty(p.t, found)
	for _, match := range found {
		live, _ := strconv.Atoi(match[1])
		most = max(most, live)
	}
	return most
}

func until(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 10*time.Millisecond)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// closedAddress refuses connections. Unlike a free port, no other test can be given it.
const closedAddress = "127.0.0.1:1"

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func standIn(t *testing.T, behaviour queuetest.Behaviour) *queuetest.StandIn {
	server := queuetest.StartStandIn(certificate, behaviour)
	t.Cleanup(server.Stop)
	return server
}

var queues atomic.Int64

func newQueue(t *testing.T, account queuetest.Account) (name string, queue queuetest.Queue) {
	name = fmt.Sprintf("queue-%d", queues.Add(1))
	queue = account.Queue(name)
	_, err := queue.Create(t.Context(), nil)
	require.NoError(t, err)
	return name, queue
}

func receive(t *testing.T, queue queuetest.Queue) []string {
	texts, err := queue.Receive(t.Context())
	require.NoError(t, err)
	return texts
}
