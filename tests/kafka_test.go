package tests

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const topic, group = "rows", "movers"

type broker struct {
	t       *testing.T
	cluster *kfake.Cluster
	address string
	client  *kgo.Client
}

func startBroker(t *testing.T, partitions int32, server []kfake.Opt, client ...kgo.Opt) *broker {
	cluster, err := kfake.NewCluster(append(server, kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	b := &broker{t: t, cluster: cluster, address: cluster.ListenAddrs()[0]}
	b.client, err = kgo.NewClient(append(client, kgo.SeedBrokers(b.address), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(t, err)
	t.Cleanup(b.client.Close)
	return b
}

// produce deals the rows out over the partitions.
func (b *broker) produce(partitions int, rows ...string) {
	records := make([]*kgo.Record, len(rows))
	for i, row := range rows {
		records[i] = &kgo.Record{Partition: int32(i % partitions), Value: []byte(row)}
	}
	b.produceRecords(records...)
}

func (b *broker) produceRecords(records ...*kgo.Record) {
	require.NoError(b.t, b.client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// committed returns the group's offsets, by partition, leaving out those at zero.
func (b *broker) committed() map[int32]int64 {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	offsets := map[int32]int64{}
	if reply, err := request.RequestWith(b.t.Context(), b.client); err == nil {
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				if p.Offset > 0 {
					offsets[p.Partition] = p.Offset
				}
			}
		}
	}
	return offsets
}

func (b *broker) commits(total int) {
	b.t.Helper()
	until(b.t, func() bool {
		sum := 0
		for _, offset := range b.committed() {
			sum += int(offset)
		}
		return sum == total
	})
}

func (b *broker) input(fields ...string) string {
	return fmt.Sprintf("{redpanda: {seed_brokers: [%q], topics: [%s], consumer_group: %s, commit_period: 100ms, session_timeout: 6s, %s}}", b.address, topic, group, strings.Join(fields, ", "))
}

func (b *broker) production(server *queuetest.StandIn, deadLetters string, flags ...string) command {
	return command{
		config: "config/kafka_production.yaml",
		flags:  append(flags, "--set", "input.redpanda.commit_period=100ms"),
		env: []string{
			"KAFKA_BROKERS=" + b.address, "KAFKA_TOPIC=" + topic, "KAFKA_GROUP=" + group,
			"DEAD_LETTER_FILE=" + deadLetters, "AZURE_STORAGE_CONNECTION_STRING=" + server.ConnectionString(),
		},
	}
}

// scrape returns each metric's sum over its labels, as Prometheus' own parser reads it.
func (p *process) scrape() map[string]float64 {
	_, body := p.get("/metrics")
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(body))
	require.NoError(p.t, err)
	sums := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			sums[name] += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetSummary().GetSampleCount()+m.GetHistogram().GetSampleCount())
		}
	}
	return sums
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func TestTwoProcessesLoseNothingWhenOneIsKilled(t *testing.T) {
	t.Parallel()
	b, rows := startBroker(t, 6, nil), numbered(50_000)
	server := standIn(t, queuetest.Behaviour{Faults: mixedFaults(0.05), Latency: 5 * time.Millisecond})
	mover := command{program: plainBinary, config: stream(b.input(), outputTo(server), "metrics: {prometheus: {}}")}
	survivor, victim := mover.start(t), mover.start(t)
	survivor.says("Input type redpanda is now active")
	victim.says("Input type redpanda is now active")

	// Trickle rows until both hold partitions, so that the kill hits rows under way.
	sent := 0
	for ; survivor.scrape()["azure_queue_rows_sent"] == 0 || victim.scrape()["azure_queue_rows_sent"] == 0; sent += 6 {
		b.produce(6, rows[sent:sent+6]...)
		time.Sleep(50 * time.Millisecond)
	}
	b.produce(6, rows[sent:]...)
	until(t, func() bool { return victim.scrape()["azure_queue_rows_sent"] > 3000 })
	require.NoError(t, victim.cmd.Process.Kill())
	victim.exits(-1)
	mover.start(t)

	b.commits(len(rows))
	requireSameRows(t, rows, distinct(server.Texts()))
}

func TestRebalancesAndCleanStopsRepeatNothing(t *testing.T) {
	t.Parallel()
	b, rows := startBroker(t, 4, nil), numbered(6000)
	server := standIn(t, queuetest.Behaviour{Latency: 20 * time.Millisecond})
	b.produce(4, rows...)
	// Only a revoke or a stop can commit.
	mover := command{config: stream(strings.Replace(b.input(), "100ms", "1h", 1), outputTo(server, "max_in_flight: 8"), "metrics: {prometheus: {}}")}
	first := mover.start(t)
	until(t, func() bool { return server.Stats().Stored > 100 })
	second := mover.start(t)
	until(t, func() bool {
		return second.scrape()["azure_queue_rows_sent"] > 100 || server.Stats().Stored >= len(rows)
	})
	first.signal(syscall.SIGTERM).exits(0)
	second.signal(syscall.SIGTERM).exits(0)

	server.Set(queuetest.Behaviour{})
	last := command{config: stream(b.input(), outputTo(server))}.start(t)
	b.commits(len(rows))
	last.signal(syscall.SIGTERM).exits(0)
	requireSameRows(t, rows, server.Texts())
}

func TestALostSessionLosesNothing(t *testing.T) {
	t.Parallel()
	b, rows := startBroker(t, 2, nil), numbered(3000)
	server := standIn(t, queuetest.Behaviour{Latency: 50 * time.Millisecond})
	b.produce(2, rows...)
	b.cluster.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if server.Stats().Stored == 0 {
			return nil, nil, false
		}
		reply := request.ResponseKind().(*kmsg.HeartbeatResponse)
		reply.ErrorCode = kerr.IllegalGeneration.Code
		return reply, nil, true
	})
	command{config: stream(b.input(), outputTo(server, "max_in_flight: 10"))}.start(t).says("ILLEGAL_GENERATION")
	server.Set(queuetest.Behaviour{})
	b.commits(len(rows))
	requireSameRows(t, rows, distinct(server.Texts()))
}

func TestNoOffsetMovesWhileTheQueueIsDown(t *testing.T) {
	t.Parallel()
	live := func(backlog int) int {
		b, deadLetters := startBroker(t, 3, nil, kgo.ProducerBatchCompression(kgo.NoCompression())), writeFile(t, "dead", "")
		rows := make([]string, backlog)
		for i := range rows {
			rows[i] = rowOfSize(i, 1000)
		}
		b.produce(3, rows...)
		server := standIn(t, queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.InternalError: 1}})
		mover := b.production(server, deadLetters, "--set", "output.azure_queue_storage_seatunnel.operation_timeout_ms=100", "--log.level", "off")
		mover.program, mover.env = plainBinary, append(mover.env, traceGC)
		running := mover.start(t)
		until(t, func() bool { return running.scrape()["redpanda_lag"] == float64(backlog) && server.Stats().Sends > 0 })
		// Time for the input to read as far ahead as it will.
		time.Sleep(3 * time.Second)
		running.signal(syscall.SIGTERM).exits(0)

		assert.Empty(t, b.committed())
		dead, err := os.ReadFile(deadLetters)
		require.NoError(t, err)
		assert.Empty(t, dead)
		return running.liveMegabytes()
	}
	// The larger backlog is 90 MB more.
	assert.LessOrEqual(t, live(100_000), live(10_000)+15)
}

func TestTheProductionConfig(t *testing.T) {
	t.Parallel()
	b, deadLetters := startBroker(t, 1, nil), writeFile(t, "dead", "")
	server := standIn(t, queuetest.Behaviour{NoQueue: true})
	running := b.production(server, deadLetters).start(t)
	running.says("queue_not_found")
	b.produce(1, numbered(300)...)
	b.produceRecords(&kgo.Record{Key: []byte("gone")}, &kgo.Record{Value: []byte("oops")}, &kgo.Record{Value: []byte("{\"v\":\"\xe9\"}")})
	server.Set(queuetest.Behaviour{Faults: map[queuetest.Fault]float64{queuetest.InternalError: 0.2}})
	b.commits(303)

	assert.Contains(t, server.Texts(), `{"id":7,"kafka_id":"rows/0/7","pad":""}`)
	metrics, stats := running.scrape(), server.Stats()
	for name, want := range map[string]int{
		"azure_queue_messages_sent": stats.Stored, "azure_queue_rows_sent": 300, "azure_queue_send_latency_ns": stats.Stored,
		"azure_queue_retries": stats.Sends - stats.Stored, "azure_queue_rows_skipped": 1, "azure_queue_rows_rejected": 2,
		"azure_queue_in_flight": 0, "input_received": 303,
	} {
		require.Contains(t, metrics, name)
		assert.Equal(t, want, int(metrics[name]), name)
	}
	preview := b.production(server, deadLetters)
	preview.verb, preview.stdin = "preview", strings.NewReader(lines(numbered(300)))
	requireSameRows(t, server.Texts(), strings.Fields(preview.run(t, 0).stdout.String()))
	assert.Positive(t, metrics["process_resident_memory_bytes"])

	dead, err := os.ReadFile(deadLetters)
	require.NoError(t, err)
	assert.Regexp(t, `\{"code":"processor_failed","error":"processor_failed: failed assignment .*"kafka_offset":301,.*"row":"oops"\}`, string(dead))
	assert.Regexp(t, `"error":"invalid_utf8: .*"kafka_offset":302.*"row_base64":`, string(dead))
}

func TestKeysAndHeadersReachMetadata(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 2, nil), standIn(t, queuetest.Behaviour{})
	b.produceRecords(&kgo.Record{
		Partition: 1, Key: []byte("k"), Value: []byte("{}"), Timestamp: time.UnixMilli(1_700_000_000_123),
		Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("abc")}, {Key: "kafka_topic", Value: []byte("forged")}},
	})
	command{config: stream(b.input(), outputTo(server), "pipeline: {processors: [{mapping: 'root = @'}]}")}.start(t)
	b.commits(1)
	assert.JSONEq(t, `{"trace":"abc","kafka_key":"k","kafka_topic":"rows","kafka_partition":1,"kafka_offset":0,
		"kafka_timestamp_ms":1700000000123,"kafka_timestamp_unix":1700000000,"kafka_tombstone_message":false}`, server.Texts()[0])
}

func TestOnePartitionFillsTheSlots(t *testing.T) {
	t.Parallel()
	for _, fields := range []string{"", "max_yield_batch_bytes: 1KB"} {
		b, server := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{Latency: time.Second})
		b.produce(1, numbered(400)...)
		running := command{program: plainBinary, config: stream(b.input(fields), outputTo(server), "metrics: {prometheus: {use_histogram_timing: true}}")}.start(t)
		b.commits(400)
		assert.Equal(t, 100, server.Stats().MostInFlight)
		assert.Equal(t, 400, int(running.scrape()["azure_queue_send_latency_ns"]))
	}
}

func TestABadRowPausesOnlyItsPartition(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 2, nil), standIn(t, queuetest.Behaviour{})
	rows := numbered(200)
	rows[20] = "oops"
	b.produce(2, rows...)
	running := command{config: stream(b.input(), outputTo(server), "metrics: {prometheus: {}}")}.start(t)
	running.says("Paused topic rows partition 0 at offset 10: not_json")
	b.commits(110)

	b.produce(2, `{"late":0}`, `{"late":1}`)
	b.commits(111)
	assert.Equal(t, map[int32]int64{0: 10, 1: 101}, b.committed())
	assert.NotContains(t, server.Texts(), `{"late":0}`)
	assert.Len(t, distinct(server.Texts()), server.Stats().Stored, "nothing is resent")
	assert.Equal(t, 1, int(running.scrape()["redpanda_partitions_paused"]))
	running.signal(syscall.SIGTERM).exits(0)

	// The way out that the message gives.
	command{config: stream(b.input(), "{fallback: ["+outputTo(server)+", {drop: {}}]}")}.start(t)
	b.commits(202)
	assert.Len(t, distinct(server.Texts()), 201)
}

func TestStartingAtTheEndLosesNothingAcrossARestart(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{})
	b.produce(1, `{"old":1}`)
	mover := command{config: stream(b.input("start_offset: latest"), outputTo(server))}
	idle := mover.start(t)
	b.commits(1)
	idle.signal(syscall.SIGTERM).exits(0)

	b.produce(1, `{"new":1}`)
	mover.start(t)
	b.commits(2)
	assert.Equal(t, []string{`{"new":1}`}, server.Texts())
}

func TestWithoutAGroupATopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 2, nil), standIn(t, queuetest.Behaviour{})
	b.produce(2, numbered(10)...)
	running := command{config: stream(strings.Replace(b.input(), "consumer_group", "client_id", 1), outputTo(server))}.start(t)
	until(t, func() bool { return server.Stats().Stored == 10 })
	running.signal(syscall.SIGTERM).exits(0)
	assert.Empty(t, b.committed())
}

func TestWithoutAutoReplayABadRowIsLoggedAndPassedOver(t *testing.T) {
	t.Parallel()
	b := startBroker(t, 1, nil)
	b.produce(1, "oops", "{}")
	command{config: stream(b.input("auto_replay_nacks: false"), outputTo(standIn(t, queuetest.Behaviour{})))}.start(t).says("Dropped the row at topic rows partition 0 offset 0")
	b.commits(2)
}

func TestKafkaTroubleIsReportedByName(t *testing.T) {
	t.Parallel()
	const password = "the right password here"
	secured := []kfake.Opt{kfake.EnableSASL()}
	mechanisms := map[string]string{"PLAIN": "ann", "SCRAM-SHA-256": "ben", "SCRAM-SHA-512": "cy"}
	for mechanism, user := range mechanisms {
		secured = append(secured, kfake.Superuser(mechanism, user, password))
	}
	b, output := startBroker(t, 1, secured), outputTo(standIn(t, queuetest.Behaviour{}))
	login := func(mechanism, password string) string {
		return b.input(fmt.Sprintf("sasl: [{mechanism: %s, username: %s, password: %q}]", mechanism, mechanisms[mechanism], password))
	}
	reports := func(input, want string) *process {
		running := command{config: stream(input, output), flags: []string{"--log.level", "trace"}}.start(t)
		running.says(want)
		assertHides(t, running.output(), password)
		return running
	}

	for _, mechanism := range slices.Sorted(maps.Keys(mechanisms)) {
		reports(login(mechanism, password+"!"), "username and password")
	}
	reports(strings.Replace(login("PLAIN", password), b.address, closedAddress, 1), "broker "+closedAddress+" is unreachable")
	reports(strings.Replace(login("SCRAM-SHA-256", password), topic, "absent", 1), `topic \"absent\" does not exist`)
	connected := reports(login("SCRAM-SHA-512", password), "Input type redpanda is now active")
	b.cluster.Close()
	connected.says("Kafka broker " + b.address)
}
