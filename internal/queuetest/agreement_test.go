package queuetest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
)

// outcome is "ok", a refusal's status and code, or "no reply".
func outcome[T any](_ T, err error) string {
	if err == nil {
		return "ok"
	}
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return strings.TrimSpace(fmt.Sprint(refusal.StatusCode, " ", refusal.ErrorCode))
	}
	return "no reply"
}

// once returns a context in which the SDK does not retry.
func once(t *testing.T) context.Context {
	return policy.WithRetryOptions(t.Context(), policy.RetryOptions{MaxRetries: -1})
}

// withoutBody strips a request's body before it is signed. The SDK sends one with every update.
type withoutBody struct{}

func (withoutBody) Do(r *policy.Request) (*http.Response, error) {
	if err := r.SetBody(nil, ""); err != nil {
		return nil, err
	}
	return r.Next()
}

// consumer is one queue, reached through the SDK alone.
type consumer struct {
	queuetest.Queue
	t       *testing.T
	ctx     context.Context
	account queuetest.Account
}

// lease is a message's ID and one of its receipts.
type lease struct{ id, receipt string }

func (c consumer) send(text string) lease {
	reply, err := c.EnqueueMessage(c.ctx, text, nil)
	require.NoError(c.t, err)
	return lease{*reply.Messages[0].MessageID, *reply.Messages[0].PopReceipt}
}

// receive takes one message, and expects it to be the given "text#dequeue count".
func (c consumer) receive(seconds int32, want string) lease {
	c.t.Helper()
	reply, err := c.DequeueMessage(c.ctx, &azqueue.DequeueMessageOptions{VisibilityTimeout: &seconds})
	require.NoError(c.t, err)
	require.Len(c.t, reply.Messages, 1)
	m := reply.Messages[0]
	assert.Equal(c.t, want, fmt.Sprintf("%s#%d", *m.MessageText, *m.DequeueCount))
	return lease{*m.MessageID, *m.PopReceipt}
}

// visible returns each visible message as "text#dequeue count".
func (c consumer) visible() (found []string) {
	reply, err := c.PeekMessages(c.ctx, &azqueue.PeekMessagesOptions{NumberOfMessages: new(int32(32))})
	require.NoError(c.t, err)
	for _, m := range reply.Messages {
		found = append(found, fmt.Sprintf("%s#%d", *m.MessageText, *m.DequeueCount))
	}
	return found
}

func (c consumer) update(l lease, text string, seconds int32) (lease, string) {
	reply, err := c.UpdateMessage(c.ctx, l.id, l.receipt, text, &azqueue.UpdateMessageOptions{VisibilityTimeout: &seconds})
	if err == nil {
		l.receipt = *reply.PopReceipt
	}
	return l, outcome(reply, err)
}

// renew is an update with no body.
func (c consumer) renew(l lease, seconds int32) (lease, string) {
	key, err := azqueue.NewSharedKeyCredential(queuetest.AccountName, queuetest.AccountKey)
	require.NoError(c.t, err)
	options := &azqueue.ClientOptions{Transport: c.account.HTTPClient(), PerCallPolicies: []policy.Policy{withoutBody{}}}
	c.QueueClient, err = azqueue.NewQueueClientWithSharedKeyCredential(c.URL(), key, options)
	require.NoError(c.t, err)
	return c.update(l, "", seconds)
}

func (c consumer) remove(l lease) string {
	return outcome(c.DeleteMessage(c.ctx, l.id, l.receipt, nil))
}

func (c consumer) awaitVisible() {
	require.Eventually(c.t, func() bool { return len(c.visible()) > 0 }, time.Minute, 50*time.Millisecond)
}

var receiptRules = map[string]func(t *testing.T, c consumer){
	"a received message is hidden, and is deleted once": func(t *testing.T, c consumer) {
		c.send("a <&> é")
		l := c.receive(300, "a <&> é#1")
		assert.Empty(t, c.visible())
		assert.Equal(t, "ok", c.remove(l))
		assert.Equal(t, "404 MessageNotFound", c.remove(l))
		_, result := c.renew(l, 300)
		assert.Equal(t, "404 MessageNotFound", result)
	},
	"a send's receipt deletes, until a receive": func(t *testing.T, c consumer) {
		assert.Equal(t, "ok", c.remove(c.send("a")))
		sent := c.send("b")
		c.receive(300, "b#1")
		assert.Equal(t, "400 PopReceiptMismatch", c.remove(sent))
	},
	"a peek leases and counts nothing": func(t *testing.T, c consumer) {
		sent := c.send("a")
		assert.Equal(t, []string{"a#0"}, c.visible())
		assert.Equal(t, []string{"a#0"}, c.visible())
		assert.Equal(t, "ok", c.remove(sent))
	},
	"an update ends the receipt before": func(t *testing.T, c consumer) {
		c.send("a")
		old := c.receive(300, "a#1")
		renewed, result := c.renew(old, 300)
		assert.Equal(t, "ok", result)
		assert.Empty(t, c.visible())
		_, result = c.renew(old, 300)
		assert.Equal(t, "400 PopReceiptMismatch", result)
		assert.Equal(t, "400 PopReceiptMismatch", c.remove(old))
		assert.Equal(t, "ok", c.remove(renewed))
	},
	"an update with no body keeps the text, and one with a body replaces it": func(_ *testing.T, c consumer) {
		c.send("a")
		c.renew(c.receive(300, "a#1"), 0)
		c.update(c.receive(300, "a#2"), "b", 0)
		c.receive(300, "b#3")
	},
	"a receipt outlives its lease": func(t *testing.T, c consumer) {
		c.send("a")
		l := c.receive(1, "a#1")
		c.awaitVisible()
		assert.Equal(t, "ok", c.remove(l))
	},
	"another receive ends the receipt": func(t *testing.T, c consumer) {
		c.send("a")
		first := c.receive(1, "a#1")
		c.awaitVisible()
		second := c.receive(300, "a#2")
		assert.Equal(t, "400 PopReceiptMismatch", c.remove(first))
		assert.Equal(t, "ok", c.remove(second))
	},
	"a receive has limits": func(t *testing.T, c consumer) {
		for _, options := range []azqueue.DequeueMessagesOptions{
			{NumberOfMessages: new(int32(33))},
			{VisibilityTimeout: new(int32(0))},
			{VisibilityTimeout: new(int32(604801))},
		} {
			assert.Equal(t, "400 OutOfRangeQueryParameterValue", outcome(c.DequeueMessages(c.ctx, &options)))
		}
	},
}

func TestTheStandInAgreesWithAzurite(t *testing.T) {
	standIn := queuetest.StartStandIn(nil, queuetest.Behaviour{NoQueue: true})
	t.Cleanup(standIn.Stop)
	azurite, err := queuetest.StartAzurite(os.Stderr, nil)
	require.NoError(t, err)
	t.Cleanup(azurite.Stop)
	require.NoError(t, azurite.CreateContainer(t.Context(), "rows"))

	for service, account := range map[string]queuetest.Account{"stand-in": standIn.Account, "Azurite": azurite.Account} {
		queues := 0
		for name, script := range receiptRules {
			t.Run(service+"/"+name, func(t *testing.T) {
				queues++
				c := consumer{account.Queue(fmt.Sprint("queue", queues)), t, once(t), account}
				assert.Equal(t, "404 QueueNotFound", outcome(c.DequeueMessage(c.ctx, nil)))
				require.Equal(t, "ok", outcome(c.Create(c.ctx, nil)))
				script(t, c)
			})
		}
		t.Run(service+"/a blob reads back", func(t *testing.T) {
			blob := account.Container("rows").NewBlockBlobClient("2024/a row")
			assert.Equal(t, "404 BlobNotFound", outcome(blob.DownloadStream(once(t), nil)))
			require.Equal(t, "ok", outcome(blob.UploadBuffer(once(t), []byte("a\x00b"), nil)))
			reply, err := blob.DownloadStream(once(t), nil)
			require.NoError(t, err)
			defer reply.Body.Close()
			content, err := io.ReadAll(reply.Body)
			require.NoError(t, err)
			assert.Equal(t, "a\x00b", string(content))
		})
	}
}
