package storage

import (
	"fmt"
	"net/url"
	"strings"
	"time"
)

// sasToken is a shared access signature. What it says of itself explains
// refusals that the service does not.
type sasToken struct{ values url.Values }

func parseSAS(field, text string) (*sasToken, error) {
	text = strings.TrimPrefix(Trim(text), "?")
	if strings.Contains(text, "://") || strings.Contains(text, "SharedAccessSignature=") {
		return nil, fmt.Errorf("%s: must be the token alone, as in sv=...&sig=..., not a whole URL or connection string", field)
	}
	// A token has no spaces, so a bare + is part of a signature that was pasted unescaped.
	values, err := url.ParseQuery(strings.ReplaceAll(text, "+", "%2B"))
	if err != nil || values.Get("sig") == "" {
		return nil, fmt.Errorf("%s: must be a SAS token, as in sv=...&sig=...; if it was cut at an &, quote it in the shell", field)
	}
	return &sasToken{values: values}, nil
}

func (s *sasToken) moment(parameter string) (time.Time, bool) {
	if s != nil {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
			if moment, err := time.Parse(layout, s.values.Get(parameter)); err == nil {
				return moment.UTC(), true
			}
		}
	}
	return time.Time{}, false
}

// expiry is the earlier of the token's own end and, for a user delegation SAS, its key's.
func (s *sasToken) expiry() (time.Time, bool) {
	end, known := s.moment("se")
	keyEnd, delegated := s.moment("ske")
	if delegated && (!known || keyEnd.Before(end)) {
		return keyEnd, true
	}
	return end, known
}

// lacks names what the token lacks for an operation, or returns "". A parameter
// that is absent may come from a stored policy, and proves nothing.
func (s *sasToken) lacks(operation *Operation) string {
	if s == nil {
		return ""
	}
	for _, need := range []struct{ parameter, letters, name string }{
		{"sp", operation.permissions, "the permission"},
		{"ss", string(operation.service[:1]), "the " + string(operation.service) + " service"},
		{"srt", operation.resourceType, "the resource type"},
	} {
		if s.values.Has(need.parameter) && !strings.ContainsAny(s.values.Get(need.parameter), need.letters) {
			return fmt.Sprintf("%s (%s=%s)", need.name, need.parameter, need.letters[:1])
		}
	}
	return ""
}

// grants reports whether the token itself says that it allows the operation.
func (s *sasToken) grants(operation *Operation) bool {
	return s.values.Has("sp") && s.lacks(operation) == ""
}
