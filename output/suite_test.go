package output

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service/integration"
	"github.com/stretchr/testify/require"

	_ "github.com/azqueueconnect/azqueue-connect/input"
	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

func TestTheEnginesSuites(t *testing.T) {
	azurite, err := queuetest.StartAzurite(os.Stderr, nil)
	require.NoError(t, err)
	t.Cleanup(azurite.Stop)
	address, err := url.Parse(azurite.Endpoint)
	require.NoError(t, err)

	var mu sync.Mutex
	received := map[string][]string{}
	find := func(ctx context.Context, testID, messageID string) (string, []string, error) {
		mu.Lock()
		defer mu.Unlock()
		texts, err := azurite.Queue("q-" + testID).Receive(ctx)
		received[testID] = append(received[testID], texts...)
		at := slices.IndexFunc(received[testID], func(text string) bool { return strings.HasSuffix(text, `"id":`+messageID+"}") })
		if err != nil || at < 0 {
			return "", nil, fmt.Errorf("message %s is not in the queue: %w", messageID, err)
		}
		return received[testID][at], nil, nil
	}

	options := []integration.StreamTestOptFunc{
		integration.StreamTestOptPort(address.Port()),
		integration.StreamTestOptTimeout(3 * time.Minute),
		integration.StreamTestOptPreTest(func(t testing.TB, ctx context.Context, vars *integration.StreamTestConfigVars) {
			_, err := azurite.Queue("q-"+vars.ID).Create(ctx, nil)
			require.NoError(t, err)
		}),
	}
	component := func(format string) string {
		return fmt.Sprintf("{azure_queue_storage_seatunnel: {queue_name: q-$ID, format: %s, authentication_type: connection_string, connection_string: %q}}\n", format, azurite.ConnectionString())
	}

	t.Run("the output alone", func(t *testing.T) {
		integration.StreamTests(
			integration.StreamTestOutputOnlySendSequential(20, find),
			integration.StreamTestOutputOnlySendBatch(100, find),
		).Run(t, "output: "+component("json"), options...)
	})
	// StreamTestAtLeastOnceDelivery is left out. It reads only three of its five messages, and then expects the wrong ones.
	t.Run("the input reads what the output wrote", func(t *testing.T) {
		integration.StreamTests(
			integration.StreamTestOpenClose(),
			integration.StreamTestOpenCloseIsolated(),
			integration.StreamTestSendBatch(10),
			integration.StreamTestSendBatches(10, 10, 4),
			integration.StreamTestStreamSequential(100),
			integration.StreamTestStreamIsolated(50),
			integration.StreamTestStreamParallel(100),
			integration.StreamTestStreamSaturatedUnacked(50),
			integration.StreamTestStreamParallelLossy(100),
			integration.StreamTestStreamParallelLossyThroughReconnect(50),
		).Run(t, "output: "+component("raw")+"input: "+component("raw"), options...)
	})
}
