package tests

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func refusing(operation queuetest.Operation, reply queuetest.Reply) queuetest.Behaviour {
	return queuetest.Behaviour{Replies: map[queuetest.Operation]queuetest.Reply{operation: reply}}
}

func TestARefusalThatIsNotAboutTheRowIsNamedAndMakesNoDeadLetter(t *testing.T) {
	t.Parallel()
	for want, reply := range map[string]queuetest.Reply{
		"any gateway on the way": queuetest.GatewayBadRequest,
		"the proxy wants a user": queuetest.ProxyAuthRequired,
		"the account's firewall": queuetest.FirewallRefusal,
		"a firewall rule":        queuetest.SourceIPRefusal,
		"read-only secondary":    queuetest.ReadOnlySecondary,
	} {
		dead := writeFile(t, "dead", "")
		output := outputTo(standIn(t, refusing(queuetest.OpSend, reply)), "dead_letter: "+toFile(dead))
		assert.Contains(t, command{config: stream(fileOf(t, numbered(500)...), output)}.run(t, 1).stderr.String(), want)
		assert.Empty(t, linesOf(t, dead))
	}
}

func TestAGatewaysRefusalMovesNoOffset(t *testing.T) {
	t.Parallel()
	b, dead := startBroker(t, 1, nil), writeFile(t, "dead", "")
	server := standIn(t, refusing(queuetest.OpSend, queuetest.GatewayBadRequest))
	b.produce(1, numbered(2000)...)
	b.production(server, dead).start(t).says("any gateway on the way")
	assert.Empty(t, b.committed())

	server.Set(queuetest.Behaviour{})
	b.commits(2000)
	assert.Empty(t, linesOf(t, dead))
	assert.Len(t, distinct(server.Texts()), 2000)
}

func TestRepliesWithLargeHeadersRepeatNothing(t *testing.T) {
	t.Parallel()
	for _, size := range []int{5000, 60_000} {
		server := standIn(t, queuetest.Behaviour{HeaderBytes: size})
		command{config: stream(fileOf(t, numbered(10)...), outputTo(server))}.run(t, 0)
		requireSameRows(t, numbered(10), server.Texts())
	}
}

func TestASteadilySlowServiceRepeatsOnlyTheFirstSends(t *testing.T) {
	t.Parallel()
	// The first attempt's limit is a sixth of the timeout, so this is as 11 s is to the default.
	server := standIn(t, queuetest.Behaviour{Latency: 1100 * time.Millisecond})
	command{config: stream(fileOf(t, numbered(40)...), outputTo(server, "operation_timeout_ms: 6000", "max_in_flight: 10"))}.run(t, 0)
	requireSameRows(t, numbered(40), distinct(server.Texts()))
	assert.LessOrEqual(t, server.Stats().Stored, 40+10)
}

func TestHugeRefusalsTakeNoMemory(t *testing.T) {
	t.Parallel()
	server := standIn(t, refusing(queuetest.OpSend, queuetest.HugeInternalError))
	running := command{program: plainBinary, stdin: heldOpen(t, lines(numbered(200))), config: stream(stdinInput, outputTo(server))}.start(t)
	until(t, func() bool { return server.Stats().Sends > 300 })
	server.Set(queuetest.Behaviour{})
	until(t, func() bool { return server.Stats().Stored == 200 })
	assert.Less(t, running.peakMegabytes(), 128)
}

func TestAnOutageWritesAboutALineASecond(t *testing.T) {
	t.Parallel()
	// Under a fallback the engine hears of each failure, and logs it.
	for _, wrap := range []string{"%s", "{fallback: [%s, {reject: '${! @fallback_error }'}]}"} {
		b, server := startBroker(t, 1, nil), standIn(t, down)
		b.produce(1, numbered(20_000)...)
		output := strings.Replace(wrap, "%s", outputTo(server, "pack: {enabled: true}", "operation_timeout_ms: 200"), 1)
		running := command{program: plainBinary, config: stream(b.input(), output)}.start(t)
		running.says("In the last")
		began, before := time.Now(), len(splitLines(running.output()))
		time.Sleep(4 * time.Second)
		assert.LessOrEqual(t, len(splitLines(running.output()))-before, 2*int(time.Since(began).Seconds()+1))
		// The engine also logs each write that was under way as the outage began, if it hears of them.
		assert.Less(t, before, map[bool]int{true: 100, false: 2048 + 100}[wrap == "%s"])
		server.Set(queuetest.Behaviour{})
		b.commits(20_000)
	}
}

func TestAClosedStandardOutputDoesNotKillAStream(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{})
	running := command{config: stream(b.input(), outputTo(server), pipeline("{log: {message: seen}}")), stdout: closedPipe(t)}.start(t)
	b.produce(1, numbered(10)...)
	b.commits(10)
	running.signal(syscall.SIGTERM).exits(0)
	requireSameRows(t, numbered(10), server.Texts())
}
