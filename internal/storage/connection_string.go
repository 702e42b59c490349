package storage

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The emulator's account, which Microsoft publishes. It protects nothing.
const (
	developmentAccount = "devstoreaccount1"
	developmentKey     = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)

const connectionField = "connection_string"

var (
	// A long connection string is often broken over lines.
	settingSeparator = regexp.MustCompile(`[;\r\n]|\\n`)
	knownSetting     = regexp.MustCompile(`^(defaultendpointsprotocol|accountname|accountkey|endpointsuffix|sharedaccesssignature|` +
		`usedevelopmentstorage|developmentstorageproxyuri|(queue|blob|file|table|dfs)(secondary)?endpoint)$`)
)

// FromConnectionString returns the account that a storage connection string describes.
//
// The SDK has a parser, but it rejects strings as people paste them, and takes
// a misspelt QueueEndpoint for a missing one and so aims at public Azure.
func FromConnectionString(text string) (Account, error) {
	settings, err := parseSettings(text)
	if err != nil {
		return Account{}, fmt.Errorf("%s: %w", connectionField, err)
	}
	if strings.EqualFold(settings["usedevelopmentstorage"], "true") {
		host := strings.TrimRight(cmp.Or(settings["developmentstorageproxyuri"], "http://127.0.0.1"), "/")
		settings["accountname"] = cmp.Or(settings["accountname"], developmentAccount)
		settings["queueendpoint"] = cmp.Or(settings["queueendpoint"], host+":10001/"+settings["accountname"])
		settings["blobendpoint"] = cmp.Or(settings["blobendpoint"], host+":10000/"+settings["accountname"])
		if settings["sharedaccesssignature"] == "" {
			settings["accountkey"] = cmp.Or(settings["accountkey"], developmentKey)
		}
	}

	endpoint, err := queueEndpoint(settings)
	if err != nil {
		return Account{}, fmt.Errorf("%s: %w", connectionField, err)
	}
	account, err := newAccount(queueService, connectionField+": QueueEndpoint", endpoint)
	if err != nil {
		return Account{}, err
	}
	account.blobEndpoint = settings["blobendpoint"]
	switch key, sas := settings["accountkey"], settings["sharedaccesssignature"]; {
	case (key == "") == (sas == ""):
		err = errors.New(connectionField + ": must have either AccountKey or SharedAccessSignature")
	case key != "":
		account.key, err = newSharedKey(connectionField+": AccountName", settings["accountname"], connectionField+": AccountKey", key)
	default:
		account.sas, err = parseSAS(connectionField+": SharedAccessSignature", sas)
	}
	return account, err
}

// parseSettings returns the values by their lowercase keys. It names a bad
// part by its number, since the part may be a piece of the key.
func parseSettings(text string) (map[string]string, error) {
	settings := map[string]string{}
	number := 0
	for _, part := range settingSeparator.Split(Trim(text), -1) {
		if strings.TrimSpace(part) == "" {
			continue
		}
		number++
		key, value, found := strings.Cut(part, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch earlier, repeated := settings[key]; {
		case key == "endpoint" && strings.HasPrefix(value, "sb:"):
			return nil, errors.New("this one is for Service Bus or Event Hubs; copy the storage account's")
		case !found || !knownSetting.MatchString(key):
			return nil, fmt.Errorf("part %d is not a known Key=value, such as AccountName=, AccountKey=, QueueEndpoint= or SharedAccessSignature=", number)
		// A QueueEndpoint at the end overrides the address.
		case repeated && earlier != value && key != "queueendpoint":
			return nil, fmt.Errorf("part %d repeats an earlier key with another value; keep one", number)
		}
		settings[key] = value
	}
	return settings, nil
}

func queueEndpoint(settings map[string]string) (string, error) {
	if endpoint := settings["queueendpoint"]; endpoint != "" {
		return endpoint, nil
	}
	account := settings["accountname"]
	if !accountName.MatchString(account) {
		return "", errors.New("must have QueueEndpoint, or an AccountName of letters and digits")
	}
	// Such a string is for an emulator or a private host, where public Azure is the wrong guess.
	namesOtherHost := cmp.Or(settings["blobendpoint"], settings["tableendpoint"], settings["fileendpoint"]) != ""
	if settings["endpointsuffix"] == "" && (namesOtherHost || account == developmentAccount) {
		return "", errors.New("does not say where the queue service is; add QueueEndpoint")
	}
	return fmt.Sprintf("%s://%s.queue.%s",
		cmp.Or(settings["defaultendpointsprotocol"], "https"), account, cmp.Or(settings["endpointsuffix"], "core.windows.net")), nil
}
