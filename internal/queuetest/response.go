package queuetest

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
)

// response is the outcome of a request: a success, or a refusal if its status is 400 or more.
type response struct {
	Reply
	header http.Header
	// body runs without the lock, so it reads only copies.
	body func(io.Writer)
	// kib is the cost under Behaviour.CapKiB.
	kib int
}

func refuse(status int, code string) response { return response{Status: status, Code: code} }

// xmlText escapes as Azure does, which leaves quotes, tabs and line feeds alone.
var xmlText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")

var padding = []byte(strings.Repeat("x", 1000))

func (a response) write(w http.ResponseWriter, r *request) {
	maps.Copy(w.Header(), a.header)
	switch {
	case a.Code != "":
		w.Header().Set("X-Ms-Error-Code", a.Code)
		w.WriteHeader(a.Status)
		// Azure's refusals quote the signature too.
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s", a.Code, xmlText.Replace(credentialOf(r)))
		pad(w, a.Padding)
		fmt.Fprint(w, "</Message></Error>")
	case a.Status >= http.StatusBadRequest:
		w.Header().Del("X-Ms-Request-Id")
		w.Header().Del("X-Ms-Version")
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(a.Status)
		fmt.Fprintf(w, "<html><body>%s</body></html>", http.StatusText(a.Status))
		pad(w, a.Padding)
	default:
		w.WriteHeader(a.Status)
		if a.body != nil {
			a.body(w)
		}
	}
}

func pad(w io.Writer, size int) {
	for left := size; left > 0; left -= len(padding) {
		if _, err := w.Write(padding[:min(left, len(padding))]); err != nil {
			return
		}
	}
}

func writeCommonHeaders(w http.ResponseWriter, r *request) {
	header := w.Header()
	header.Set("Date", httpTime(r.now))
	header.Set("Content-Type", "application/xml")
	header.Set("X-Ms-Request-Id", "8d1c2b7a-0003-0041-5e2f-7b9c4a000000")
	header.Set("X-Ms-Version", r.Header.Get("X-Ms-Version"))
	for left := r.behaviour.HeaderBytes; left > 0; left -= len(padding) {
		name := fmt.Sprintf("X-Ms-Meta-Note%d", left)
		size := min(left, len(padding)) - len(name+": \r\n")
		header.Set(name, string(padding[:max(1, size)]))
	}
}

// misbehave acts out the faults that give no proper reply, and reports whether it did.
func misbehave(w http.ResponseWriter, r *request) bool {
	switch r.fault {
	case Stall:
		<-r.Context().Done()
		hangUp(w, "")
	case ResetBefore:
		hangUp(w, "")
	case Echo:
		hangUp(w, credentialOf(r)+"\r\n\r\n")
	case Redirect:
		http.Redirect(w, r.Request, "/elsewhere"+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	default:
		return false
	}
	return true
}

func credentialOf(r *request) string {
	return r.URL.RequestURI() + " " + r.query.Get("sig") + " " + r.Header.Get("Authorization")
}

// hangUp resets the connection, unless there are last words to deliver first.
func hangUp(w http.ResponseWriter, lastWords string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, lastWords)
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if lastWords == "" {
		_ = conn.(*net.TCPConn).SetLinger(0)
	}
	_ = conn.Close()
}
