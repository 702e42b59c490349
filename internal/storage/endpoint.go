package storage

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// service is a service of a storage account, as its host names it.
type service string

const (
	queueService service = "queue"
	blobService  service = "blob"
)

func (s service) example() string { return "https://myaccount." + string(s) + ".core.windows.net" }

func parseEndpoint(wanted service, text string) (*url.URL, error) {
	if strings.ContainsAny(text, "?#") {
		return nil, errors.New("must have no query; write the address alone, as in " + wanted.example() + ", and give what follows the ? as the SAS token")
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Hostname() == "" ||
		endpoint.User != nil || strings.ContainsAny(text, "=;& ") {
		return nil, errors.New("must be an address such as " + wanted.example())
	}
	endpoint.Path, endpoint.RawPath = strings.TrimRight(endpoint.Path, "/"), ""

	labels := hostLabels(endpoint)
	if serviceLabel(labels, wanted) >= 0 {
		if endpoint.Path != "" {
			return nil, errNameInEndpoint(wanted)
		}
		return endpoint, nil
	}
	for _, other := range []service{queueService, blobService, "file", "table", "dfs"} {
		if serviceLabel(labels, other) >= 0 {
			return nil, fmt.Errorf("this is the %s service's host; write .%s. in place of .%s., as in %s", other, wanted, other, wanted.example())
		}
	}
	return endpoint, nil
}

func hostLabels(endpoint *url.URL) []string {
	return strings.Split(strings.ToLower(endpoint.Hostname()), ".")
}

// serviceLabel returns the index of the label that names the service, or -1. It
// follows the account's label, or the one that a DNS zone or a private link adds.
func serviceLabel(labels []string, s service) int {
	found := slices.Index(labels[1:max(1, min(3, len(labels)-2))], string(s))
	if found < 0 {
		return -1
	}
	return 1 + found
}

func errNameInEndpoint(s service) error {
	what := "a queue's name, which belongs in queue_name"
	if s == blobService {
		what = "a container's name, which belongs in large_rows.container"
	}
	return fmt.Errorf("must not hold %s; write the account's address alone, as in %s", what, s.example())
}

var resourceName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// CheckName checks the name of a queue or a container. Its error names no field, since several fields hold one.
func CheckName(name string) error {
	if len(name) < 3 || len(name) > 63 || !resourceName.MatchString(name) {
		return errors.New("must be 3 to 63 lowercase letters, digits and single inner hyphens")
	}
	return nil
}

// Resource is a queue or a container of an account.
type Resource struct {
	account Account
	address string
}

// Resource returns the account's queue or container of that name, which the
// caller has checked. It refuses an endpoint that already ends with the name.
func (a Account) Resource(name string) (Resource, error) {
	path := a.endpoint.Path
	// An emulator's path starts with the account, which may have the same name.
	isEmulator := len(hostLabels(a.endpoint)) == 1 || net.ParseIP(a.endpoint.Hostname()) != nil
	if strings.HasSuffix(strings.TrimSuffix(path, "/messages"), "/"+name) && (!isEmulator || path != "/"+name) {
		return Resource{}, fmt.Errorf("%s: %w", a.endpointField, errNameInEndpoint(a.service))
	}
	return Resource{account: a, address: a.endpoint.JoinPath(name).String()}, nil
}

// Account returns the resource's endpoint and credential.
func (r Resource) Account() Account { return r.account }

// String returns the resource's address, which holds no credential.
func (r Resource) String() string { return r.address }

// GoString keeps the credential out of %#v as well.
func (r Resource) GoString() string { return r.address }
