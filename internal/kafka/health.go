package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	probeTime = 10 * time.Second
	// probePause keeps the engine, which logs each failure to connect, from flooding the log.
	probePause = 3 * time.Second
)

// health says by name what the client would retry in silence.
type health struct {
	config config
	log    *service.Logger

	mu       sync.Mutex
	lastSaid map[string]time.Time
}

func newHealth(config config, log *service.Logger) *health {
	return &health{config: config, log: log, lastSaid: map[string]time.Time{}}
}

func (h *health) probe(ctx context.Context) error {
	if err := h.checkTopics(ctx); err != nil {
		return service.NewErrBackOff(err, probePause)
	}
	return nil
}

// Check implements catalog.Target.
func (h *health) Check(ctx context.Context) ([]catalog.Finding, error) {
	brokers, topics := "reachable", "exist"
	err := h.checkTopics(ctx)
	if errors.Is(err, errTopic) {
		topics = "not usable"
	} else if err != nil {
		brokers, topics = "not usable", "unknown"
	}
	return []catalog.Finding{{Subject: "brokers", State: brokers}, {Subject: "topics", State: topics}}, err
}

func (h *health) String() string {
	return fmt.Sprintf("Kafka %s, topics %s", strings.Join(h.config.brokers, ", "), strings.Join(h.config.topics, ", "))
}

// Close implements catalog.Target. Each check has closed its own client.
func (*health) Close() {}

var errTopic = errors.New("topic")

func (h *health) checkTopics(ctx context.Context) error {
	// A client of its own, since one that consumes joins the group at once.
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.RequestRetries(len(h.config.brokers))}, h.config.connection...)...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()

	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range h.config.topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return h.describeConnection(strings.Join(h.config.brokers, ", "), err)
	}
	for _, topic := range reply.Topics {
		switch err := kerr.ErrorForCode(topic.ErrorCode); {
		case err == nil || topic.Topic == nil:
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return fmt.Errorf("%w %q does not exist; create it, or mend topics", errTopic, *topic.Topic)
		case !kerr.IsRetriable(err):
			return fmt.Errorf("%w %q cannot be read: %w", errTopic, *topic.Topic, err)
		}
	}
	return nil
}

func (h *health) describeConnection(brokers string, err error) error {
	if fault.CodeOf(err) != "" {
		return fmt.Errorf("broker %s was not signed in to: %w", brokers, err)
	}
	if errors.Is(err, kerr.SaslAuthenticationFailed) || errors.Is(err, kerr.UnsupportedSaslMechanism) {
		return fmt.Errorf("broker %s refused the SASL login; check sasl's mechanism, username and password: %w", brokers, err)
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("broker %s is unreachable; check seed_brokers and the network: %w", brokers, err)
	}
	// Some brokers answer a wrong password by hanging up.
	return fmt.Errorf("broker %s ended the connection; check tls, and sasl's mechanism, username and password: %w", brokers, err)
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (h *health) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		address := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
		h.say(address, "Kafka %v", h.describeConnection(address, err))
	}
}

func (h *health) fetchFailed(topic string, err error) {
	if topic == "" {
		h.say("group", "Kafka group %q: %v", h.config.group, err)
	} else {
		h.say("topic "+topic, "Kafka topic %q: %v", topic, err)
	}
}

func (h *health) commitFailed(err error) {
	h.say("commit", "Kafka group %q did not take a commit, so some rows may be sent again: %v", h.config.group, err)
}

// say logs a subject's trouble at most once in each remindInterval.
func (h *health) say(subject, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.lastSaid[subject]) >= remindInterval {
		h.lastSaid[subject] = time.Now()
		h.log.Errorf(format, args...)
	}
}
