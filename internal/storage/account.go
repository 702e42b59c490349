package storage

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Account is one service's endpoint and the way to authenticate to it. Its
// constructors check all that can be checked without a request. Their errors name
// the field at fault and never quote a value, since any field may hold a misplaced secret.
type Account struct {
	service  service
	endpoint *url.URL
	// endpointField is the field of the config that gave the endpoint.
	endpointField string
	// blobEndpoint is what a connection string says of the blob service, unchecked.
	blobEndpoint string

	// Exactly one of these is set.
	key   *sharedKey
	sas   *sasToken
	entra *Entra
}

type sharedKey struct{ account, key string }

var accountName = regexp.MustCompile(`^[a-zA-Z0-9]+$`)

// WithSharedKey returns an account that signs requests with its key.
func WithSharedKey(endpoint, name, key string) (Account, error) {
	account, err := newAccount(queueService, "endpoint", endpoint)
	if err != nil {
		return Account{}, err
	}
	account.key, err = newSharedKey("account_name", name, "account_key", key)
	return account, err
}

// WithSAS returns an account that presents a shared access signature.
func WithSAS(endpoint, token string) (Account, error) {
	account, err := newAccount(queueService, "endpoint", endpoint)
	if err != nil {
		return Account{}, err
	}
	account.sas, err = parseSAS("sas_token", token)
	return account, err
}

// WithEntra returns an account that presents bearer tokens.
func WithEntra(endpoint string, entra Entra) (Account, error) {
	account, err := newAccount(queueService, "endpoint", endpoint)
	if err != nil {
		return Account{}, err
	}
	account.entra = &entra
	return account, cmp.Or(account.checkTokenIsEncrypted(), entra.Check())
}

// Blobs returns the account's blob service. An endpoint or a SAS token that is not "" replaces the account's own.
func (a Account) Blobs(endpoint, token string) (Account, error) {
	field := "large_rows.endpoint"
	if endpoint == "" && a.blobEndpoint != "" {
		field, endpoint = connectionField+": BlobEndpoint", a.blobEndpoint
	}
	if endpoint == "" {
		labels := hostLabels(a.endpoint)
		at := serviceLabel(labels, queueService)
		if at < 0 {
			return Account{}, errors.New(field + ": is required, since the queue's endpoint does not show where the blob service is")
		}
		labels[at] = string(blobService)
		endpoint = a.endpoint.Scheme + "://" + strings.Join(labels, ".") + strings.TrimPrefix(a.endpoint.Host, a.endpoint.Hostname())
	}
	blobs, err := newAccount(blobService, field, endpoint)
	if err != nil {
		return Account{}, err
	}
	if token != "" {
		blobs.sas, err = parseSAS("large_rows.sas_token", token)
		return blobs, err
	}
	blobs.key, blobs.sas, blobs.entra = a.key, a.sas, a.entra
	return blobs, blobs.checkTokenIsEncrypted()
}

func newAccount(service service, endpointField, endpoint string) (Account, error) {
	parsed, err := parseEndpoint(service, Trim(endpoint))
	if err != nil {
		return Account{}, fmt.Errorf("%s: %w", endpointField, err)
	}
	return Account{service: service, endpoint: parsed, endpointField: endpointField}, nil
}

func (a Account) checkTokenIsEncrypted() error {
	if a.entra != nil && a.endpoint.Scheme != "https" {
		return errors.New(a.endpointField + ": entra_id sends a bearer token, which needs https")
	}
	return nil
}

func newSharedKey(accountField, account, keyField, key string) (*sharedKey, error) {
	account, key = Trim(account), Trim(key)
	if !accountName.MatchString(account) {
		return nil, fmt.Errorf("%s: must be the storage account's name, in letters and digits", accountField)
	}
	if decoded, err := base64.StdEncoding.DecodeString(key); err != nil || len(decoded) == 0 {
		return nil, fmt.Errorf("%s: must be an account key, which is base64; copy all of it from the account's access keys", keyField)
	}
	return &sharedKey{account: account, key: key}, nil
}

// Trim drops what secret files and shells leave around a value: white space,
// a pair of quotes, and the literal \n that the engine makes of a newline in
// an unquoted ${VARIABLE}.
func Trim(text string) string {
	for {
		trimmed := strings.TrimPrefix(strings.TrimSpace(text), "\uFEFF")
		trimmed = strings.TrimSuffix(strings.TrimPrefix(trimmed, `\n`), `\n`)
		if n := len(trimmed); n >= 2 && trimmed[0] == trimmed[n-1] && (trimmed[0] == '"' || trimmed[0] == '\'') {
			trimmed = trimmed[1 : n-1]
		}
		if trimmed == text {
			return text
		}
		text = trimmed
	}
}

// String returns the endpoint, which holds no credential.
func (a Account) String() string { return a.endpoint.String() }

// GoString keeps the credential out of %#v as well.
func (a Account) GoString() string { return a.String() }

// SharedKey returns the account's name and key, for an SDK to sign with.
func (a Account) SharedKey() (name, key string, ok bool) {
	if a.key == nil {
		return "", "", false
	}
	return a.key.account, a.key.key, true
}

// UsesEntra reports whether the credential comes from Entra ID.
func (a Account) UsesEntra() bool { return a.entra != nil }

// UsesSAS reports whether the credential is a SAS token.
func (a Account) UsesSAS() bool { return a.sas != nil }

// SASExpiry returns when the SAS token expires, if there is one that says.
func (a Account) SASExpiry() (time.Time, bool) { return a.sas.expiry() }

// ExposesSAS reports whether a SAS token would leave this machine unencrypted.
func (a Account) ExposesSAS() bool {
	host := a.endpoint.Hostname()
	return a.sas != nil && a.endpoint.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

func (a Account) secret() string {
	switch {
	case a.key != nil:
		return a.key.key
	case a.sas != nil:
		return a.sas.values.Get("sig")
	}
	return a.entra.ClientSecret
}
