package storage

import (
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func testResource(t *testing.T, token string) Resource {
	account, err := WithSAS("https://q.test", token)
	require.NoError(t, err)
	resource, err := account.Resource("events")
	require.NoError(t, err)
	return resource
}

func TestClassifyReplies(t *testing.T) {
	for _, c := range []struct {
		operation        *Operation
		status           int
		code, want, says string
		cause            Cause
	}{
		{Send, 503, "ServerBusy", "throttled", "", 0},
		{Send, 500, "OperationTimedOut", "throttled", "", 0},
		{Send, 429, "", "throttled", "", 0},
		{Send, 500, "InternalError", "server_error", "", 0},
		{Send, 502, "", "server_error", "", 0},
		{Send, 408, "", "server_error", "", 0},
		{Send, 400, "InvalidXmlDocument", "refused", "", 0},
		{Send, 400, "InvalidXmlNodeValue", "refused", "", 0},
		{Send, 400, "MessageTooLarge", "refused", "", 0},
		{Send, 413, "", "refused", "", 0},
		{Receive, 413, "", "queue_unavailable", "", 0},
		{Send, 400, "", "queue_unavailable", "gateway", 0},
		{Send, 400, "InvalidUri", "queue_unavailable", "", 0},
		{Send, 400, "AccountRequiresHttps", "queue_unavailable", "https", 0},
		{Send, 400, "InvalidAuthenticationInfo", "auth_failed", "", 0},
		{Send, 401, "", "auth_failed", "", 0},
		{Send, 403, "AuthorizationPermissionMismatch", "auth_failed", "sp=a", Forbidden},
		{Send, 403, "AuthorizationFailure", "auth_failed", "firewall", 0},
		{InspectQueue, 403, "AuthorizationFailure", "auth_failed", "", Forbidden},
		{Send, 403, "AuthorizationSourceIPMismatch", "auth_failed", "firewall", 0},
		{Send, 403, "InsufficientAccountPermissions", "queue_unavailable", "read-only secondary", 0},
		{Send, 403, "AccountIsDisabled", "queue_unavailable", "", 0},
		{Send, 407, "", "queue_unavailable", "proxy", 0},
		{Send, 404, "QueueNotFound", "queue_not_found", "", 0},
		{Send, 404, "", "queue_unavailable", "", 0},
		{Send, 409, "QueueBeingDeleted", "queue_unavailable", "", 0},
		{Send, 200, "", "queue_unavailable", "", 0},
		{Delete, 404, "MessageNotFound", "timeout", "", MessageGone},
		{Renew, 400, "PopReceiptMismatch", "timeout", "", ReceiptStale},
		{GetBlob, 404, "BlobNotFound", "bad_message", "", NoBlob},
		{GetBlob, 404, "ContainerNotFound", "container_not_found", "", 0},
		{GetBlob, 404, "", "queue_unavailable", "", 0},
	} {
		reply := &azcore.ResponseError{StatusCode: c.status, ErrorCode: c.code, RawResponse: &http.Response{}}
		verdict := classify(c.operation, reply, testResource(t, "sp=a&sig=x"), time.Now())
		assert.Equal(t, c.want, string(verdict.code)+string(verdict.reason), "%d %s", c.status, c.code)
		assert.Contains(t, verdict.detail, c.says)
		assert.Equal(t, c.cause, verdict.Cause, "%d %s", c.status, c.code)
	}
}

func TestAnUnknownHostIsWrongAtStartUpAndRetryableLater(t *testing.T) {
	err, resource := &networkError{unknownHost: true}, testResource(t, "sig=x")
	assert.EqualValues(t, "queue_unavailable", classify(InspectQueue, err, resource, time.Now()).code)
	assert.Equal(t, Network, classify(Send, err, resource, time.Now()).reason)
}

func TestADelegatedSASEndsWithItsKey(t *testing.T) {
	expiry, _ := testResource(t, "se=2031-01-01&ske=2030-01-01&sig=x").account.SASExpiry()
	assert.Equal(t, 2030, expiry.Year())
}
