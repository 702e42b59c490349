package storage

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

const (
	redacted = "REDACTED"
	// maxQuotedText keeps an error to a line that can be read.
	maxQuotedText = 300
)

// credentialShapes finds credentials whose values we do not hold: a request's
// signature and a bearer token.
var credentialShapes = regexp.MustCompile(`(?i)(sig=|SharedKey |Bearer )[^\s&"]+`)

// redactor removes credentials from text, raw or URL-escaped.
type redactor struct{ secrets *strings.Replacer }

func newRedactor(secret string) redactor {
	// Without its padding, which is also the part most often cut off or escaped.
	secret = strings.TrimRight(secret, "=")
	if secret == "" {
		return redactor{strings.NewReplacer()}
	}
	return redactor{strings.NewReplacer(secret, redacted, url.QueryEscape(secret), redacted, url.PathEscape(secret), redacted)}
}

func (r redactor) redact(text string) string {
	return credentialShapes.ReplaceAllString(r.secrets.Replace(text), "${1}"+redacted)
}

// clean makes one short, redacted line of text that another party wrote.
func (r redactor) clean(text string) string {
	words := strings.FieldsFunc(r.redact(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	text = strings.Join(words, " ")
	if len(text) > maxQuotedText {
		text = text[:maxQuotedText] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
