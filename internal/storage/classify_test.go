package storage

import (
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

func TestClassifyReplies(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, want string
	}{
		{503, "ServerBusy", "throttled"},
		{500, "OperationTimedOut", "throttled"},
		{429, "", "throttled"},
		{500, "InternalError", "server_error"},
		{502, "", "server_error"},
		{408, "", "server_error"},
		{400, "InvalidXmlDocument", "refused"},
		{413, "RequestBodyTooLarge", "refused"},
		{400, "InvalidUri", "queue_unavailable"},
		{400, "AccountRequiresHttps", "queue_unavailable"},
		{400, "InvalidAuthenticationInfo", "auth_failed"},
		{401, "", "auth_failed"},
		{403, "AuthorizationPermissionMismatch", "auth_failed"},
		{403, "AccountIsDisabled", "queue_unavailable"},
		{404, "QueueNotFound", "queue_not_found"},
		{404, "", "queue_unavailable"},
		{409, "QueueBeingDeleted", "queue_unavailable"},
		{200, "", "queue_unavailable"},
	} {
		reply := &azcore.ResponseError{StatusCode: c.status, ErrorCode: c.code, RawResponse: &http.Response{}}
		verdict := classify(reply, keyTarget(t, "https://q.test"), time.Now())
		assert.Equal(t, c.want, string(verdict.code)+string(verdict.reason), "%d %s", c.status, c.code)
	}
}

type noSuchHost struct{ transport }

func (noSuchHost) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", Name: "q.test", IsNotFound: true}}
}

func TestAnUnknownHostIsWrongAtStartUpAndPassingLater(t *testing.T) {
	client, _ := newClient(t, keyTarget(t, "https://q.test"), 1, 300*time.Millisecond)
	client.transport = noSuchHost{client.transport}
	var err error
	client.sdk, err = client.newSDK()
	require.NoError(t, err)

	_, err = client.Probe(t.Context())
	assert.Equal(t, fault.QueueUnavailable, fault.CodeOf(err))
	assert.Equal(t, fault.Timeout, fault.CodeOf(sendAll(t.Context(), client, "a")[0]))
}
