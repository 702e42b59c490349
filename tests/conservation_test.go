package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

var (
	firstSeed = flag.Uint64("conservation.seed", 1, "the seed of the conservation test's first run")
	runs      = flag.Uint64("conservation.runs", 60, "the number of runs in the conservation test")
)

// scenario is one run of the conservation test. Each row has an ID such as row17, which shows wherever the row ends up.
type scenario struct {
	t      *testing.T
	random *rand.Rand
	server *queuetest.StandIn
	// kept is the file that takes dead letters and what other outputs get.
	kept string

	bad                           map[int]bool
	count                         int
	filters, hasSignal, hasOutage bool
	merges, unmerges              bool
	// forgotten returns the rows that their source no longer has.
	forgotten func() []int
	isEndless bool
}

func pick[T any](s *scenario, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *scenario) jsonRows(from, to int) (rows []string) {
	for id := from; id < to; id++ {
		row := fmt.Sprintf(`{"id":"row%d","n":"%[1]d"}`, id)
		if s.bad[id] {
			row = pick(s, row[:len(row)-1], row[:len(row)-1]+`,"pad":"`+strings.Repeat("x", 66_000)+`"}`)
		}
		rows = append(rows, row)
	}
	return rows
}

func ids(from, to int) (all []int) {
	for id := from; id < to; id++ {
		all = append(all, id)
	}
	return all
}

// watchFile has the rows of a file count as forgotten once the file is gone.
func (s *scenario) watchFile(path string, from, to int) {
	earlier := s.forgotten
	s.forgotten = func() []int {
		if _, err := os.Stat(path); err == nil {
			return earlier()
		}
		return append(earlier(), ids(from, to)...)
	}
}

func (s *scenario) file(from, to int) string {
	path := writeFile(s.t, "rows.jsonl", lines(s.jsonRows(from, to)))
	s.watchFile(path, from, to)
	return fileInput(path, "delete_on_finish: true")
}

func (s *scenario) input() string {
	switch half := s.count / 2; pick(s, "file", "csv", "batched", "sequence", "broker", "kafka", "queue") {
	case "file":
		return s.file(0, s.count)
	case "csv":
		text := "id,n\n"
		for id := range s.count {
			text += fmt.Sprintf("row%d,%[1]d%s\n", id, map[bool]string{true: ",ragged"}[s.bad[id]])
		}
		path := writeFile(s.t, "rows.csv", text)
		s.watchFile(path, 0, s.count)
		return csvInput(path, "delete_on_finish: true", fmt.Sprint("batch_count: ", pick(s, 1, 6, 50)))
	case "batched":
		return fmt.Sprintf("{batched: {child: %s, policy: {count: 8, period: 50ms}}}", s.file(0, s.count))
	case "sequence":
		return fmt.Sprintf("{sequence: {inputs: [%s, %s]}}", s.file(0, half), s.file(half, s.count))
	case "broker":
		return fmt.Sprintf("{broker: {inputs: [%s, %s], batching: {count: 5, period: 50ms}}}", s.file(0, half), s.file(half, s.count))
	case "kafka":
		b := startBroker(s.t, 1, nil)
		b.produce(1, s.jsonRows(0, s.count)...)
		s.isEndless, s.forgotten = true, func() []int { return ids(0, int(b.committed()[0])) }
		return b.input(pick(s, "", "max_yield_batch_bytes: 200B"))
	}
	source := standIn(s.t, queuetest.Behaviour{})
	for chunk := range slices.Chunk(s.jsonRows(0, s.count), 4) {
		source.Put("events", strings.Join(chunk, "\n"))
	}
	s.forgotten = func() []int {
		left := idsIn(source.Remaining("events")...)
		return slices.DeleteFunc(ids(0, s.count), func(id int) bool { return left[id] > 0 })
	}
	return inputFrom(source, untilEmpty, "format: raw", "pack: {enabled: true}")
}

func (s *scenario) processors() string {
	const (
		filter  = `{mapping: 'root = if content().re_match("\"row\\d*7\"") { deleted() }'}`
		group   = `{group_by_value: {value: '${! content().length() % 2 }${! content().string().re_find_all("\\d").index(-1).number() % 3 }'}}`
		archive = `{archive: {format: json_array}}`
		wrap    = `{mapping: 'root = if !errored() { {"rows": this} }'}`
	)
	var steps []string
	if s.filters = s.random.IntN(3) == 0; s.filters {
		steps = append(steps, filter)
	}
	steps = append(steps, pick(s, nil, nil, []string{group}, []string{"{split: {size: 3}}"})...)
	const unarchive = "{unarchive: {format: json_array}}"
	steps = append(steps, pick(s, nil, nil, []string{archive, wrap}, []string{archive, unarchive}, []string{"{mapping: 'root = this'}"})...)
	s.merges, s.unmerges = slices.Contains(steps, archive), slices.Contains(steps, unarchive)
	return pipeline(steps...)
}

func (s *scenario) output() string {
	fields := []string{"operation_timeout_ms: 1000", pick(s, "max_in_flight: 100", "max_in_flight: 3", "pack: {enabled: true}")}
	if s.random.IntN(2) == 0 {
		fields = append(fields, "dead_letter: "+toFile(s.kept))
	}
	ours := outputTo(s.server, fields...)
	switch pick(s, "plain", "plain", "fallback", "switch", "round_robin", "batching", "fan_out", "retry", "resource") {
	case "fallback":
		return fmt.Sprintf(`{fallback: [%s, {switch: {cases: [{check: '@fallback_error.has_suffix("[bad row]")', output: %s}, {output: {reject: '${! @fallback_error }'}}]}}]}`, ours, toFile(s.kept))
	case "switch":
		return fmt.Sprintf(`{switch: {cases: [{check: 'content().re_match("^.{7}row\\d*3\"") && !errored()', output: %s}, {output: %s}]}}`, toFile(s.kept), ours)
	case "round_robin":
		return fmt.Sprintf("{broker: {pattern: round_robin, outputs: [%s, %[1]s]}}", ours)
	case "batching":
		return fmt.Sprintf("{broker: {pattern: round_robin, outputs: [%s], batching: {count: 7, period: 50ms}}}", ours)
	case "fan_out":
		return fmt.Sprintf("{broker: {outputs: [%s, {drop: {}}]}}", ours)
	case "retry":
		return fmt.Sprintf("{retry: {output: %s}}", ours)
	case "resource":
		return "{resource: ours}\noutput_resources: [{label: ours, " + ours[1:] + "]"
	}
	return ours
}

var rowID = regexp.MustCompile(`row(\d+)`)

func idsIn(texts ...string) map[int]int {
	counts := map[int]int{}
	for _, match := range rowID.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		id, _ := strconv.Atoi(match[1])
		counts[id]++
	}
	return counts
}

// closingCounts returns the closing line's counts of rows by the first word after each, as in "read" and "stored".
func closingCounts(t *testing.T, stderr string) map[string]int {
	line := regexp.MustCompile(`(?m)^\w+ after \S+: (.*)$`).FindStringSubmatch(stderr)
	require.NotNil(t, line)
	counts := map[string]int{}
	for _, match := range regexp.MustCompile(`(?:^|, )(\d+) (?:rows? )?(read|stored|dead|filtered|written|blank|handed|rejected|unacknowledged)\b`).FindAllStringSubmatch(line[1], -1) {
		counts[match[2]], _ = strconv.Atoi(match[1])
	}
	return counts
}

func TestEveryRowIsConserved(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &scenario{t: t, random: rand.New(rand.NewPCG(seed, 0)), kept: writeFile(t, "kept", ""), bad: map[int]bool{}, forgotten: func() []int { return nil }}
			s.server, s.count = standIn(t, queuetest.Behaviour{Latency: 5 * time.Millisecond}), 20+s.random.IntN(300)
			for range pick(s, 0, 0, 1, 5) {
				s.bad[s.random.IntN(s.count)] = true
			}
			config := stream(s.input(), s.output(), s.processors())
			t.Log(config)
			s.judge(s.run(config))
		})
	}
}

func (s *scenario) run(config string) *process {
	healthy := queuetest.Behaviour{Latency: 5 * time.Millisecond}
	trouble := pick(s, healthy, healthy, down, queuetest.Behaviour{Faults: mixedFaults(0.3)}, queuetest.Behaviour{Replies: map[queuetest.Operation]queuetest.Reply{queuetest.OpSend: queuetest.FirewallRefusal}})
	s.hasOutage, s.hasSignal = trouble.Latency == 0, s.random.IntN(4) == 0
	sendsBefore, length := s.random.IntN(10), time.Duration(s.random.IntN(1800))*time.Millisecond

	running := command{program: plainBinary, config: config}.start(s.t)
	for began := time.Now(); s.server.Stats().Sends < sendsBefore && !running.hasExited() && time.Since(began) < 2*time.Second; {
		time.Sleep(time.Millisecond)
	}
	s.server.Set(trouble)
	if s.hasSignal {
		running.signal(syscall.SIGTERM)
	}
	time.Sleep(length)
	s.server.Set(healthy)
	if s.isEndless && !s.hasSignal {
		until(s.t, func() bool {
			return len(s.forgotten()) == s.count || strings.Contains(running.output(), "Paused topic")
		})
		running.signal(syscall.SIGTERM)
	}
	until(s.t, running.hasExited)
	return running
}

func (s *scenario) judge(run *process) {
	t := s.t
	stored, kept := idsIn(s.server.Texts()...), idsIn(linesOf(t, s.kept)...)
	isDelivered := func(id int) bool { return stored[id] > 0 || kept[id] > 0 || s.filters && id%10 == 7 }
	mustBeDelivered := s.forgotten()
	if run.status == 0 && !s.isEndless {
		assert.Len(t, mustBeDelivered, s.count, "a run that succeeds lets go of every row")
	}
	for _, id := range mustBeDelivered {
		require.True(t, isDelivered(id), "row %d is lost", id)
	}

	counts, sum := closingCounts(t, run.stderr.String()), 0
	for _, count := range counts {
		sum += count
	}
	assert.Equal(t, 2*counts["read"], sum, "the closing line adds up")
	// Rows that were merged share one fate, even if their parts then went different ways.
	hasOneWay := !s.unmerges || len(kept) == 0
	if hasOneWay {
		assert.LessOrEqual(t, counts["stored"], len(stored))
		assert.LessOrEqual(t, counts["dead"], len(kept))
	}
	assert.LessOrEqual(t, counts["stored"]+counts["dead"], len(stored)+len(kept))
	if s.hasSignal || s.hasOutage {
		return
	}

	if len(s.bad) == 0 {
		assert.Equal(t, 0, run.status)
		assert.Equal(t, s.count, counts["read"])
		assert.True(t, !hasOneWay || len(stored) == counts["stored"], "%d rows are stored", len(stored))
	}
	for id := range s.count {
		if len(s.bad) == 0 {
			require.LessOrEqual(t, stored[id]+kept[id], 1, "row %d is repeated", id)
		}
		// Without merging, a bad row takes no neighbour with it.
		if !s.isEndless && !s.bad[id] && !s.merges {
			require.True(t, isDelivered(id), "good row %d was not delivered", id)
		}
	}
}
