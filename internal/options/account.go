package options

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

const (
	fieldQueueName        = "queue_name"
	fieldAuthentication   = "authentication_type"
	fieldConnectionString = "connection_string"
	fieldEndpoint         = "endpoint"
	fieldAccountName      = "account_name"
	fieldAccountKey       = "account_key"
	fieldSASToken         = "sas_token"
	fieldEntra            = "entra_id"
	fieldTenantID         = "tenant_id"
	fieldClientID         = "client_id"
	fieldClientSecret     = "client_secret"
)

// The authentication types. Three have the name of their main field.
const (
	byConnectionString = fieldConnectionString
	bySharedKey        = "shared_key"
	bySAS              = fieldSASToken
	byEntra            = fieldEntra
)

// What lint takes in place of a value that it cannot see.
const (
	exampleEndpoint = "https://myaccount.queue.core.windows.net"
	exampleKey      = "a2V5"
	exampleSAS      = "sig=example"
)

// credentialFields lists the fields that each authentication type takes.
var credentialFields = map[string][]string{
	byConnectionString: {fieldConnectionString},
	bySharedKey:        {fieldEndpoint, fieldAccountName, fieldAccountKey},
	bySAS:              {fieldEndpoint, fieldSASToken},
	byEntra:            {fieldEndpoint, fieldEntra},
}

// AccountFields returns the fields that name a queue and its credential.
func AccountFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldQueueName).
			Description("The queue, which must exist: 3 to 63 lowercase letters, digits and single inner hyphens. It is not interpolated.").
			Example("events"),
		ChoiceField(fieldAuthentication, map[string]string{
			byConnectionString: "Needs `connection_string`.",
			bySharedKey:        "Needs `endpoint`, `account_name` and `account_key`.",
			bySAS:              "Needs `endpoint` and `sas_token`.",
			byEntra:            "Needs `endpoint`, and takes `entra_id`.",
		}).Description("How to authenticate. A credential field of another type is an error, even when it is empty."),
		service.NewStringField(fieldConnectionString).
			Description("A storage connection string with an `AccountKey` or a `SharedAccessSignature`, or `UseDevelopmentStorage=true` for Azurite.").
			Example("${AZURE_STORAGE_CONNECTION_STRING}").
			Secret().Optional(),
		guarded(service.NewStringField(fieldEndpoint)).
			Description("The address of the account's queue service, without the queue's name or a query.").
			Examples(exampleEndpoint, "http://127.0.0.1:10001/devstoreaccount1").
			Optional(),
		guarded(service.NewStringField(fieldAccountName)).
			Description("The storage account's name.").
			Example("myaccount").
			Optional(),
		service.NewStringField(fieldAccountKey).
			Description("One of the storage account's access keys.").
			Example("${AZURE_STORAGE_KEY}").
			Secret().Optional(),
		service.NewStringField(fieldSASToken).
			Description("A shared access signature, with or without its leading `?`. `sp=a` is enough to send, and `sp=p` to read.").
			Example("${AZURE_STORAGE_SAS_TOKEN}").
			Secret().Optional(),
		EntraField(),
	}
}

// EntraField returns the field that selects an Entra ID credential.
func EntraField() *service.ConfigField {
	return service.NewObjectField(fieldEntra,
		service.NewStringField(fieldTenantID).Description("The identity's directory.").Optional(),
		service.NewStringField(fieldClientID).Description("The identity's client ID.").Optional(),
		service.NewStringField(fieldClientSecret).Description("The service principal's secret.").Secret().Optional(),
	).
		Description("All three fields select a service principal. `client_id` with no secret selects a workload identity where AKS provides one, and otherwise a managed identity. With no field, Azure's default credential chain is used. For a national cloud, set `AZURE_AUTHORITY_HOST`.").
		Optional()
}

// Entra reads an EntraField.
func (r *Reader) Entra() storage.Entra {
	return storage.Entra{
		TenantID:     r.Setting(fieldEntra+"."+fieldTenantID, "tenant"),
		ClientID:     r.Setting(fieldEntra+"."+fieldClientID, "client"),
		ClientSecret: r.Secret(fieldEntra+"."+fieldClientSecret, "secret"),
	}
}

// account reports false if the fields give none, which is then among the problems.
func (r *Reader) account() (_ storage.Account, ok bool) {
	known := len(r.problems)
	mode := r.Choice(fieldAuthentication, byConnectionString, bySharedKey, bySAS, byEntra)
	if len(r.problems) > known || r.Get(r.FieldString, fieldAuthentication) == "" {
		return storage.Account{}, false
	}
	for _, field := range []string{fieldConnectionString, fieldEndpoint, fieldAccountName, fieldAccountKey, fieldSASToken, fieldEntra} {
		switch takes, has := slices.Contains(credentialFields[mode], field), r.Has(field); {
		case has && !takes:
			r.Fail(field, "is not for authentication_type %s; remove it", mode)
		case takes && !has && field != fieldEntra:
			r.Fail(field, "is required for authentication_type %s", mode)
		}
	}
	text := r.Secret(fieldConnectionString, "AccountName=myaccount;AccountKey="+exampleKey)
	endpoint, name := r.Setting(fieldEndpoint, exampleEndpoint), r.Setting(fieldAccountName, "myaccount")
	key, token, entra := r.Secret(fieldAccountKey, exampleKey), r.Secret(fieldSASToken, exampleSAS), r.Entra()
	if len(r.problems) > known {
		return storage.Account{}, false
	}

	var account storage.Account
	var err error
	switch mode {
	case byConnectionString:
		account, err = storage.FromConnectionString(text)
	case bySharedKey:
		account, err = storage.WithSharedKey(endpoint, name, key)
	case bySAS:
		account, err = storage.WithSAS(endpoint, token)
	case byEntra:
		account, err = storage.WithEntra(endpoint, entra)
	}
	return account, r.Keep(err)
}
