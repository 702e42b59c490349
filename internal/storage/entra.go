package storage

import (
	"context"
	"errors"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

const (
	// storageScope is the same in every Azure cloud.
	storageScope = "https://storage.azure.com/.default"
	// federatedTokenVariable is set in a pod that has a workload identity.
	federatedTokenVariable = "AZURE_FEDERATED_TOKEN_FILE"
	// metadataTokenPath is where a virtual machine's metadata service issues tokens.
	metadataTokenPath = "/metadata/identity/oauth2/token"
)

var (
	tenantName     = regexp.MustCompile(`^[a-zA-Z0-9.-]+$`)
	entraErrorCode = regexp.MustCompile(`AADSTS\d+`)
)

// Entra selects a Microsoft Entra ID credential. All three fields make a service
// principal. ClientID without a secret is a workload identity where the platform
// provides one, and a managed identity elsewhere. No field means the default chain.
type Entra struct{ TenantID, ClientID, ClientSecret string }

// Check checks that the fields select a credential. Its error starts with "entra_id".
func (e Entra) Check() error {
	switch {
	case e.ClientSecret != "" && e.TenantID == "", e.TenantID != "" && e.ClientID == "":
		return errors.New("entra_id: give tenant_id, client_id and client_secret for a service principal, or client_id with no secret for a managed or workload identity")
	case e.TenantID != "" && !tenantName.MatchString(e.TenantID):
		return errors.New("entra_id.tenant_id: write the directory's ID or its domain name")
	}
	return nil
}

// newBearerPolicy returns the policy that fetches, caches and renews tokens.
// The storage SDKs' own would ask for a token to any resource that a server names.
func newBearerPolicy(entra Entra, transport policy.Transporter) (policy.Policy, error) {
	source, err := NewTokenSource(entra, transport)
	if err != nil {
		return nil, err
	}
	return runtime.NewBearerTokenPolicy(source, []string{storageScope}, nil), nil
}

// NewTokenSource returns a credential whose errors are one redacted line. Each
// GetToken makes one attempt. Its error is a *fault.Error if the identity was
// refused, and any other error is retryable. A nil transport means the network.
func NewTokenSource(entra Entra, transport policy.Transporter) (azcore.TokenCredential, error) {
	if err := entra.Check(); err != nil {
		return nil, err
	}
	options := azcore.ClientOptions{Transport: transport, Retry: noRetries}
	source := tokenSource{redactor: newRedactor(entra.ClientSecret)}
	var err error
	// Discovery would ask public Azure about the authority, which a private cloud cannot reach.
	switch {
	case entra.ClientSecret != "":
		source.cure = "check entra_id.tenant_id, client_id and client_secret, and whether the secret has expired"
		source.credential, err = azidentity.NewClientSecretCredential(entra.TenantID, entra.ClientID, entra.ClientSecret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	case entra.ClientID != "" && os.Getenv(federatedTokenVariable) != "":
		source.cure = "check that entra_id.client_id has a federated credential for this pod's service account, and that " + federatedTokenVariable + " can be read"
		source.credential, err = azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, DisableInstanceDiscovery: true, ClientID: entra.ClientID, TenantID: entra.TenantID,
		})
	case entra.ClientID != "":
		source.cure = "check that the managed identity in entra_id.client_id is assigned to this machine, or that the pod has the label azure.workload.identity/use"
		if entra.TenantID != "" {
			source.cure += "; a service principal also needs client_secret"
		}
		source.credential, err = azidentity.NewManagedIdentityCredential(
			&azidentity.ManagedIdentityCredentialOptions{ClientOptions: options, ID: azidentity.ClientID(entra.ClientID)})
	default:
		source.cure = "give this machine a managed identity, run az login, or set entra_id"
		source.credential, err = azidentity.NewDefaultAzureCredential(
			&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	}
	if err != nil {
		return nil, errors.New("entra_id: " + source.redactor.clean(err.Error()))
	}
	return source, nil
}

// tokenSource reduces azidentity's errors, which quote whole replies, to ours.
type tokenSource struct {
	credential azcore.TokenCredential
	cure       string
	redactor   redactor
}

func (s tokenSource) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := s.credential.GetToken(ctx, options)
	if err == nil {
		// The SDK may use a token to its last moment, and it must not expire on the way.
		token.ExpiresOn = token.ExpiresOn.Add(-min(time.Until(token.ExpiresOn)/2, time.Minute))
		return token, nil
	}
	failed, answered := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case ctx.Err() != nil:
		return token, ctx.Err()
	case !answered:
		return token, fault.New(fault.AuthFailed, "no Entra ID credential is available; %s", s.cure)
	case failed.RawResponse == nil:
		return token, &networkError{text: "no token from Entra ID: " + s.redactor.clean(err.Error())}
	}

	refusal := reply{status: failed.RawResponse.StatusCode, code: entraErrorCode.FindString(err.Error())}
	if isRetryable(refusal.status) || isMetadataUpdate(failed.RawResponse) {
		return token, &networkError{text: "no token from Entra ID: " + refusal.String()}
	}
	return token, fault.New(fault.AuthFailed, "Entra ID refused a token (%s); %s", refusal, s.cure)
}

// isMetadataUpdate recognises what the metadata service answers while it is being updated.
func isMetadataUpdate(response *http.Response) bool {
	fromMetadata := response.Request != nil && response.Request.URL.Path == metadataTokenPath
	return fromMetadata && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone)
}
