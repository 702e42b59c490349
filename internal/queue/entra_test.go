package queue

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/azqueueconnect/azqueue-connect/internal/queuetest"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// identityMock answers in place of the metadata service or Entra ID, with no socket.
type identityMock struct {
	status int
	asked  []string
}

func (m *identityMock) Do(request *http.Request) (*http.Response, error) {
	m.asked = append(m.asked, request.URL.Path+" "+request.URL.Query().Get("client_id"))
	if m.status == 0 {
		return nil, errors.New("no route, with " + queuetest.ClientSecret)
	}
	reply := httptest.NewRecorder()
	reply.WriteHeader(m.status)
	fmt.Fprintf(reply, `{"access_token":%q,"expires_in":3600,"token_type":"Bearer"}`, queuetest.Token(time.Hour))
	response := reply.Result()
	response.Request = request
	return response, nil
}

func TestEntraCredentials(t *testing.T) {
	// Keeps the default chain from running az or any other program.
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "prod")
	for _, name := range []string{"AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE", "IDENTITY_ENDPOINT", "MSI_ENDPOINT"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	const tokenPath = "/metadata/identity/oauth2/token "
	// Tokens are cached for the whole process, so each case has an identity of its own.
	id := fmt.Sprint(time.Now().UnixNano())
	for _, c := range []struct {
		name        string
		entra       storage.Entra
		status      int
		asked, want string
	}{
		{"a managed identity", storage.Entra{ClientID: id + "a"}, http.StatusOK, tokenPath + id + "a", ""},
		{"an identity that is not assigned", storage.Entra{ClientID: id + "b"}, http.StatusBadRequest, tokenPath + id + "b", "auth_failed: "},
		{"a busy metadata service", storage.Entra{ClientID: id + "c"}, http.StatusTooManyRequests, tokenPath + id + "c", "timeout: "},
		{"the default chain with nothing to find", storage.Entra{}, 0, tokenPath, "auth_failed: no Entra ID credential is available"},
		{"the default chain", storage.Entra{}, http.StatusOK, tokenPath, ""},
		{"an unreachable authority", storage.Entra{TenantID: queuetest.TenantID, ClientID: id, ClientSecret: queuetest.ClientSecret}, 0, "/" + queuetest.TenantID + "/v2.0/.well-known/openid-configuration ", "timeout: "},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, mock := standIn(t, queuetest.Behaviour{}), &identityMock{status: c.status}
			client, err := New(Config{Address: addressOf(storage.WithEntra(server.Endpoint, c.entra)), MaxInFlight: 1, Timeout: time.Second, identityTransport: mock}, new(retryCounter))
			require.NoError(t, err)
			defer client.Close()

			err = sendAll(t.Context(), client, "a")[0]
			assert.Contains(t, mock.asked, c.asked)
			if c.want == "" {
				require.NoError(t, err)
				assert.Equal(t, []string{"a"}, server.Texts())
			} else {
				require.ErrorContains(t, err, c.want)
				assert.NotContains(t, err.Error(), queuetest.ClientSecret)
			}
		})
	}
}
