package tests

import (
	"crypto/tls"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

const withMetrics = "metrics: {prometheus: {}}"

func (b *broker) setOffset(offset int64) {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Generation = group, -1
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, TopicID: b.cluster.TopicInfo(topic).TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}}
	_, err := request.RequestWith(b.t.Context(), b.client)
	require.NoError(b.t, err)
	require.Equal(b.t, map[int32]int64{0: offset}, b.committed())
}

func TestAnAbortedTransactionIsNotSent(t *testing.T) {
	t.Parallel()
	b := startBroker(t, 1, nil, kgo.TransactionalID("writer"))
	for row, end := range map[string]kgo.TransactionEndTry{`{"aborted":1}`: kgo.TryAbort, `{"committed":1}`: kgo.TryCommit} {
		require.NoError(t, b.client.BeginTransaction())
		b.produce(1, row)
		require.NoError(t, b.client.EndTransaction(t.Context(), end))
	}
	server := standIn(t, queuetest.Behaviour{})
	running := command{config: stream(b.input(), outputTo(server))}.start(t)
	// Two records and two markers.
	b.commits(4)
	running.signal(syscall.SIGTERM).exits(0)
	assert.Equal(t, []string{`{"committed":1}`}, server.Texts())

	everything := standIn(t, queuetest.Behaviour{})
	command{config: stream(strings.Replace(b.input("transaction_isolation_level: read_uncommitted"), group, "others", 1), outputTo(everything))}.start(t)
	until(t, func() bool { return everything.Stats().Stored == 2 })
}

func TestRecordsThatRetentionRemovedAreReported(t *testing.T) {
	t.Parallel()
	b, server, rows := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{}), numbered(30)
	b.produce(1, rows...)
	b.setOffset(10)
	require.NoError(t, b.cluster.DeleteRecords(topic, 0, 25))
	running := command{config: stream(b.input(), outputTo(server), withMetrics)}.start(t)
	b.commits(30)
	assert.Regexp(t, `level=error msg="Kafka topic rows partition 0 lost offsets 10 to 24`, running.output())
	assert.Equal(t, 15, int(running.scrape()["redpanda_records_lost"]))
	requireSameRows(t, rows[25:], server.Texts())
}

func TestCommitsFollowALogThatWasRewound(t *testing.T) {
	t.Parallel()
	b, server, rows := startBroker(t, 1, nil), standIn(t, queuetest.Behaviour{}), numbered(5)
	b.produce(1, rows[:2]...)
	b.setOffset(1000)
	mover := command{config: stream(b.input(), outputTo(server))}
	running := mover.start(t)
	running.says("was rewound")
	b.commits(2)
	running.signal(syscall.SIGTERM).exits(0)

	b.produce(1, rows[2:]...)
	mover.start(t)
	b.commits(5)
	requireSameRows(t, rows, server.Texts())
}

func TestLagIsTheBrokersEndLessWhatIsDelivered(t *testing.T) {
	t.Parallel()
	b, server := startBroker(t, 2, nil), standIn(t, queuetest.Behaviour{})
	running := command{config: stream(b.input(), outputTo(server), withMetrics)}.start(t)
	b.produce(2, numbered(10)...)
	b.commits(10)
	server.Set(down)
	b.produce(2, numbered(70)...)
	until(t, func() bool { return running.scrape()["redpanda_lag"] == 70 })
	server.Set(queuetest.Behaviour{})
	until(t, func() bool { return running.scrape()["redpanda_lag"] == 0 })
}

func TestCheckTriesTheBrokersAndTopics(t *testing.T) {
	t.Parallel()
	b, output := startBroker(t, 1, nil), outputTo(standIn(t, queuetest.Behaviour{}))
	check := func(input string, status int) string {
		return command{verb: "check", config: stream(input, output)}.run(t, status).stdout.String()
	}
	assert.Regexp(t, `topics: +exist`, check(b.input(), 0))
	assert.Contains(t, check(strings.Replace(b.input(), topic, "absent", 1), 1), `topic "absent" does not exist`)
	assert.Contains(t, check(strings.Replace(b.input(), b.address, closedAddress, 1), 1), "is unreachable")
}

// acceptBearerTokens adds OAUTHBEARER to kfake, which lacks it. It returns the last token that was presented.
func acceptBearerTokens(cluster *kfake.Cluster) *atomic.Value {
	var token atomic.Value
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		reply.SupportedMechanisms = []string{"OAUTHBEARER"}
		return reply, nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		_, bearer, _ := strings.Cut(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), "auth=Bearer ")
		token.Store(strings.TrimRight(bearer, "\x01"))
		return request.ResponseKind(), nil, true
	})
	return &token
}

func TestEventHubsSignInWithEntraID(t *testing.T) {
	t.Parallel()
	b := startBroker(t, 1, []kfake.Opt{kfake.TLS(certificate.ServerConfig())}, kgo.DialTLSConfig(&tls.Config{RootCAs: certificate.Pool(), MinVersion: tls.VersionTLS12}))
	token, server := acceptBearerTokens(b.cluster), standIn(t, queuetest.Behaviour{})
	b.produce(1, sample...)
	as := func(secret string) command {
		input := b.input(fmt.Sprintf("tls: {enabled: true, root_cas_file: %q}, sasl: [{mechanism: entra_id, entra_id: {tenant_id: %s, client_id: %s, client_secret: %q}}]",
			certificate.CertFile, queuetest.TenantID, queuetest.ClientID, secret))
		return command{config: stream(input, outputTo(server)), flags: []string{"--log.level", "trace"}, env: entraEnv(t, queuetest.StartAuthority(certificate, time.Hour))}
	}
	running := as(queuetest.ClientSecret).start(t)
	b.commits(3)
	audience, _ := queuetest.TokenClaims(token.Load().(string))
	assert.Equal(t, "https://127.0.0.1", audience, "the namespace's own host")
	assertHides(t, running.output(), queuetest.ClientSecret, token.Load().(string))

	as("not+the/right~secret=at-all").start(t).says("AADSTS7000215")
}
