package queuetest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sasPermissions gives the letters of which a SAS needs one.
var sasPermissions = map[Operation]string{
	OpSend: "a", OpReceive: "p", OpPeek: "r", OpUpdate: "u", OpDelete: "p", OpCreate: "cw", OpProperties: "r",
	OpPutBlob: "cw", OpGetBlob: "r", OpBlobProperties: "r",
}

// authorize checks a request's shared key or SAS, or a bearer token's audience and expiry.
func authorize(r *request, kind string) Reply {
	key := cmp.Or(r.behaviour.Key, AccountKey)
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	var genuine bool
	switch scheme {
	case "SharedKey":
		sent, err := http.ParseTime(r.Header.Get("X-Ms-Date"))
		genuine = err == nil && r.now.Sub(sent).Abs() <= 15*time.Minute && credential == AccountName+":"+sign(key, signedRequest(r))
	case "Bearer":
		audience, expiry := TokenClaims(credential)
		genuine = audience == StorageAudience && r.now.Before(expiry)
	default:
		expiry, err := time.Parse(time.RFC3339, r.query.Get("se"))
		genuine = err == nil && r.now.Before(expiry) && r.query.Get("sig") == sign(key, signedSAS(r.query, kind, r.parent))
		if genuine {
			return permit(r, kind)
		}
	}
	if !genuine {
		return Reply{Status: http.StatusForbidden, Code: "AuthenticationFailed"}
	}
	return Reply{}
}

// permit checks what a genuine SAS allows.
func permit(r *request, kind string) Reply {
	forAccount := r.query.Has("ss")
	switch {
	case forAccount && !strings.Contains(r.query.Get("ss"), kind[:1]):
		return Reply{Status: http.StatusForbidden, Code: "AuthorizationServiceMismatch"}
	case !forAccount && r.operation == OpCreate:
		// Azure grants these to no SAS for one queue or container, whatever its letters.
		return Reply{Status: http.StatusForbidden, Code: "AuthorizationFailure"}
	case !strings.ContainsAny(r.query.Get("sp"), sasPermissions[r.operation]):
		return Reply{Status: http.StatusForbidden, Code: "AuthorizationPermissionMismatch"}
	}
	return Reply{}
}

func sign(key, text string) string {
	secret, _ := base64.StdEncoding.DecodeString(key)
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func signedRequest(r *request) string {
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	header := r.Header.Get
	lines := []string{
		r.Method, header("Content-Encoding"), header("Content-Language"), length, header("Content-Md5"), header("Content-Type"), "",
		header("If-Modified-Since"), header("If-Match"), header("If-None-Match"), header("If-Unmodified-Since"), header("Range"),
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+header(name))
		}
	}
	lines = append(lines, "/"+AccountName+r.URL.EscapedPath())
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		lines = append(lines, name+":"+r.query.Get(name))
	}
	return strings.Join(lines, "\n")
}

// signedSAS returns what a SAS signs, for the whole account or for one queue or container.
func signedSAS(query url.Values, kind, name string) string {
	get := query.Get
	if query.Has("ss") {
		return strings.Join([]string{AccountName, get("sp"), get("ss"), get("srt"), get("st"), get("se"), get("sip"), get("spr"), get("sv"), get("ses"), ""}, "\n")
	}
	lines := []string{get("sp"), get("st"), get("se"), "/" + kind + "/" + AccountName + "/" + name, get("si"), get("sip"), get("spr"), get("sv")}
	if kind == "blob" {
		lines = append(lines, get("sr"), get("snapshot"), get("ses"), get("rscc"), get("rscd"), get("rsce"), get("rscl"), get("rsct"))
	}
	return strings.Join(lines, "\n")
}
