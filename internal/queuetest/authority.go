package queuetest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

// The one service principal that an Authority knows.
const (
	TenantID     = "11111111-2222-3333-4444-555555555555"
	ClientID     = "66666666-7777-8888-9999-000000000000"
	ClientSecret = "m0ck~Secret+for/the=tests"
	// FederatedToken signs it in too, from the file that AZURE_FEDERATED_TOKEN_FILE names.
	FederatedToken = "m0ck.federated-token.for-the-tests"
)

// StorageAudience is the resource that a token for queues and blobs is issued for.
const StorageAudience = "https://storage.azure.com"

// Authority imitates Entra ID's token endpoint. A process uses it when
// AZURE_AUTHORITY_HOST is its URL.
type Authority struct {
	*httptest.Server
	// Issued counts the tokens.
	Issued atomic.Int64
}

// StartAuthority issues tokens for the scope asked, which last for the given time.
func StartAuthority(certificate *Certificate, lifetime time.Duration) *Authority {
	a := &Authority{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		base := "https://" + r.Host + "/" + r.PathValue("tenant")
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":%q,"token_endpoint":%q}`, base+"/v2.0", base+"/authorize", base+"/token")
	})
	mux.HandleFunc("POST /"+TenantID+"/token", func(w http.ResponseWriter, r *http.Request) {
		genuine, complaint := r.FormValue("client_secret") == ClientSecret, "AADSTS7000215: the secret is wrong"
		if r.FormValue("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" {
			genuine, complaint = r.FormValue("client_assertion") == FederatedToken, "AADSTS70021: no federated identity matches the assertion"
		}
		if r.FormValue("client_id") != ClientID || !genuine {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, complaint)
			return
		}
		a.Issued.Add(1)
		fmt.Fprintf(w, `{"token_type":"Bearer","expires_in":%d,"access_token":%q}`, int(lifetime.Seconds()), TokenFor(audienceOf(r.FormValue("scope")), lifetime))
	})
	a.Server = httptest.NewUnstartedServer(mux)
	a.TLS = certificate.ServerConfig()
	a.StartTLS()
	return a
}

// audienceOf returns the resource in a list of scopes such as "https://storage.azure.com/.default openid".
func audienceOf(scopes string) string {
	for scope := range strings.FieldsSeq(scopes) {
		if resource, found := strings.CutSuffix(scope, "/.default"); found {
			return strings.TrimSuffix(resource, "/")
		}
	}
	return ""
}

// Token returns a bearer token for storage. It has the claims that Azurite
// checks, and no real signature.
func Token(lifetime time.Duration) string { return TokenFor(StorageAudience, lifetime) }

// TokenFor returns a bearer token for any resource, such as an Event Hubs namespace.
func TokenFor(audience string, lifetime time.Duration) string {
	now := time.Now()
	claims := fmt.Sprintf(`{"aud":%q,"iss":"https://sts.windows.net/%s/","iat":%d,"nbf":%[3]d,"exp":%d}`,
		audience, TenantID, now.Unix()-60, now.Add(lifetime).Unix())
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." + encode([]byte("unsigned"))
}

// TokenClaims reads a bearer token. One that is malformed has no audience, and expired long ago.
func TokenClaims(token string) (audience string, expiry time.Time) {
	var claims struct {
		Aud string
		Exp int64
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		decoded, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(decoded, &claims)
	}
	return claims.Aud, time.Unix(claims.Exp, 0)
}
