package storage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests only parse. Nothing connects to the addresses in them.

const testKey = "c2VjcmV0K2tleS8/Pg=="

func describe(target Account) string {
	if target.key != nil {
		return fmt.Sprintf("%s %s:%s", target, target.key.account, target.key.key)
	}
	return fmt.Sprintf("%s %s", target, target.sas.values.Encode())
}

func TestConnectionStringsAsPeoplePasteThem(t *testing.T) {
	const public, local = "https://acct.queue.core.windows.net acct:" + testKey, "http://127.0.0.1:9/acct acct:" + testKey
	const pair = "AccountName=acct;AccountKey=" + testKey
	for text, want := range map[string]string{
		"DefaultEndpointsProtocol=https;" + pair + ";EndpointSuffix=core.windows.net": public,
		pair + ";\n":     public,
		pair + `\n`:      public,
		`"` + pair + `"`: public,
		"accountname = acct ; ACCOUNTKEY = " + testKey:                                           public,
		pair + ";EndpointSuffix=core.chinacloudapi.cn":                                           "https://acct.queue.core.chinacloudapi.cn acct:" + testKey,
		pair + "; QueueEndpoint=http://127.0.0.1:9/acct/":                                        local,
		pair + ";\r\nBlobEndpoint=http://127.0.0.1:8/acct;queueendpoint=http://127.0.0.1:9/acct": local,
		"UseDevelopmentStorage=true":                                                             "http://127.0.0.1:10001/devstoreaccount1 devstoreaccount1:" + developmentKey,
		"usedevelopmentstorage=TRUE;DevelopmentStorageProxyUri=http://azurite":                   "http://azurite:10001/devstoreaccount1 devstoreaccount1:" + developmentKey,
		"QueueEndpoint=https://q.test;SharedAccessSignature=?sv=1&sig=a%2Bb%3D":                  "https://q.test sig=a%2Bb%3D&sv=1",
		"QueueEndpoint=https://q.test;SharedAccessSignature=sv=1&sig=a+b=":                       "https://q.test sig=a%2Bb%3D&sv=1",
	} {
		target, err := FromConnectionString(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, describe(target), text)
	}
}

func TestBadConnectionStrings(t *testing.T) {
	const pair = "AccountName=acct;AccountKey=" + testKey
	for text, want := range map[string]string{
		testKey: "part 1 is not",
		pair + ";QueueEndpont=http://127.0.0.1:9":                    "part 3 is not",
		pair + ";AccountName=other":                                  "part 3 repeats",
		pair + ";BlobEndpoint=http://127.0.0.1:8/acct":               "add QueueEndpoint",
		"AccountName=devstoreaccount1;AccountKey=" + testKey:         "add QueueEndpoint",
		pair + ";SharedAccessSignature=sig=" + testKey:               "either AccountKey or",
		"AccountName=acct":                                           "either AccountKey or",
		"AccountName=acct;AccountKey=" + testKey[1:]:                 "AccountKey: must be",
		"AccountName=evil.test/;AccountKey=" + testKey:               "AccountName",
		"AccountName=acct;SharedAccessSignature=sv=1":                "SharedAccessSignature: must be",
		"Endpoint=sb://x.test/;SharedAccessKey=" + testKey:           "Service Bus",
		"QueueEndpoint=https://q.test?sig=" + testKey:                "QueueEndpoint: must have no query",
		pair + ";QueueEndpoint=https://q.test/AccountKey=" + testKey: "QueueEndpoint: must be an address",
	} {
		_, err := FromConnectionString(text)
		require.ErrorContains(t, err, want, text)
		assert.True(t, strings.HasPrefix(err.Error(), "connection_string: "), err)
		assert.NotContains(t, err.Error(), testKey[2:10])
	}
}

func TestEndpoints(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://acct.queue.core.windows.net/\n":          "",
		"https://blob.queue.core.windows.net":             "",
		"https://acct.privatelink.queue.core.windows.net": "",
		"http://localhost:9/events":                       "",
		"http://[::1]:9/devstoreaccount1":                 "",
		"https://acct.blob.core.windows.net":              "write .queue. in place of .blob.",
		"https://acct.z12.table.storage.azure.net":        "in place of .table.",
		"https://acct.queue.core.windows.net/events":      "queue_name",
		"https://acct.queue.core.windows.net/other":       "queue_name",
		"http://127.0.0.1:9/acct/events/messages":         "queue_name",
		"https://acct.queue.core.windows.net/?sig=abc":    "no query",
		"acct.queue.core.windows.net":                     "must be an address",
		"https://user:pass@acct.queue.core.windows.net":   "must be an address",
	} {
		account, err := WithSharedKey(endpoint, "acct", testKey)
		if err == nil {
			_, err = account.Resource("events")
		}
		if want == "" {
			assert.NoError(t, err, endpoint)
		} else {
			assert.ErrorContains(t, err, want, endpoint)
		}
	}
}

func TestAnAccountPrintsNoCredential(t *testing.T) {
	target, err := WithSAS("http://q.test", "sig="+testKey)
	require.NoError(t, err)
	assert.Equal(t, "http://q.test http://q.test", fmt.Sprintf("%+v %#v", target, target))
	assert.True(t, target.ExposesSAS())
}

func FuzzConnectionString(f *testing.F) {
	f.Add("AccountName=acct;", ";EndpointSuffix=x.test")
	f.Add("QueueEndpoint=http://127.0.0.1:9/a; SharedAccessSignature=?sig=", "&sv=1\n")
	f.Add("UseDevelopmentStorage=true;AccountKey=", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		target, err := FromConnectionString(before + testKey + after)
		shown := fmt.Sprint(err)
		if err == nil {
			require.NotEqual(t, target.key == nil, target.sas == nil)
			require.Empty(t, target.endpoint.RawQuery)
			shown = target.String()
		} else {
			require.True(t, strings.HasPrefix(shown, "connection_string: "), shown)
		}
		if !strings.Contains(before+after, testKey[:8]) {
			require.NotContains(t, shown, testKey[:8])
		}
	})
}

func TestTheBlobServiceIsFoundFromTheQueues(t *testing.T) {
	const pair = "AccountName=acct;AccountKey=" + testKey
	for text, want := range map[string]string{
		pair: "https://acct.blob.core.windows.net",
		pair + ";QueueEndpoint=https://queue.z1.queue.storage.azure.net:8443":                "https://queue.z1.blob.storage.azure.net:8443",
		pair + ";QueueEndpoint=http://127.0.0.1:9/acct;BlobEndpoint=http://127.0.0.1:8/acct": "http://127.0.0.1:8/acct",
		"UseDevelopmentStorage=true":                    "http://127.0.0.1:10000/devstoreaccount1",
		pair + ";QueueEndpoint=http://127.0.0.1:9/acct": "large_rows.endpoint: is required, since the queue's endpoint does not show where the blob service is",
	} {
		account, err := FromConnectionString(text)
		require.NoError(t, err)
		if blobs, err := account.Blobs("", ""); err != nil {
			assert.EqualError(t, err, want)
		} else {
			assert.Equal(t, want, blobs.String())
		}
	}
}

func TestRedactor(t *testing.T) {
	assert.Equal(t, "REDACTED= REDACTED%3D ?sig=REDACTED&sv=1 Bearer REDACTED [31m",
		newRedactor("a+b/c=").clean("a+b/c=\n a%2Bb%2Fc%3D ?sig=other&sv=1 Bearer e.y.J \x1b[31m"))
}
