package h1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strings"
	"time"
)

var errHeaderTooLarge = errors.New("server: the request's header is too large")

// A refusal is the answer to a request that no handler is to see. The zero value sends no answer.
type refusal struct {
	status int
	detail string
}

// beginHeader has the reads from now on recorded, and bounded in size and time, until readRequest returns.
func (c *Conn) beginHeader() {
	buffered, _ := c.in.Peek(c.in.Buffered())
	c.header = append(c.header[:0], buffered...)
	c.inHeader = true
	c.began = time.Time{}
	c.readErr = nil
}

// readRequest returns the next request, or else why not.
func (c *Conn) readRequest() (*http.Request, refusal) {
	r, err := http.ReadRequest(c.in)
	header := c.header
	c.inHeader = false
	if cap(header) > readSize {
		c.header = nil
	}
	switch {
	case err == nil:
	case errors.Is(c.readErr, errHeaderTooLarge):
		return nil, refusal{status: http.StatusRequestHeaderFieldsTooLarge}
	case c.readErr != nil && !errors.Is(c.readErr, io.EOF):
		return nil, refusal{}
	case strings.HasPrefix(err.Error(), "unsupported transfer encoding"), // The error's type is not exported.
		strings.HasPrefix(err.Error(), "too many transfer encodings"):
		return nil, refusal{status: http.StatusNotImplemented}
	default:
		return nil, refusal{status: http.StatusBadRequest}
	}
	if refused := check(r, header); refused.status != 0 {
		return nil, refused
	}
	r.RemoteAddr = c.remote
	r.TLS = c.TLS
	c.strayBytes = 0
	if r.Method == http.MethodPost {
		c.strayBytes = mostStrayBytes
	}
	c.ambiguous = isAmbiguous(r, header)
	return r, refusal{}
}

// check makes the checks that http.ReadRequest leaves to a server. raw begins with r's header.
func check(r *http.Request, raw []byte) refusal {
	// A handler may hijack the preface of HTTP/2.
	isHTTP2 := r.ProtoMajor == 2 && r.ProtoMinor == 0
	preface := isHTTP2 && r.Method == "PRI" && r.RequestURI == "*"
	if r.ProtoMajor != 1 && !preface {
		return refusal{http.StatusHTTPVersionNotSupported, "unsupported protocol version"}
	}
	host, hasHost := hostField(r, raw)
	barePreface := preface && len(r.Header) == 0
	needsHost := r.ProtoAtLeast(1, 1) && r.Method != http.MethodConnect && !barePreface
	switch {
	case needsHost && !hasHost:
		return refusal{http.StatusBadRequest, "missing required Host header"}
	case !inHost.hasAll(host):
		return refusal{http.StatusBadRequest, "malformed Host header"}
	}
	for name := range r.Header {
		if strings.IndexByte(name, ' ') >= 0 { // A space is the only bad byte that the parser lets through.
			return refusal{http.StatusBadRequest, "invalid header name"}
		}
	}
	return refusal{}
}

// hostField recovers the Host field, which http.ReadRequest deletes.
func hostField(r *http.Request, raw []byte) (host string, present bool) {
	if r.URL.Host == "" && r.Host != "" {
		return r.Host, true
	}
	fields := rawFields(raw)
	return fields.Get("Host"), len(fields["Host"]) > 0
}

// isAmbiguous reports whether a proxy may disagree with the parser on where r ends. What follows
// such a request must not be taken for another (RFC 9112, section 6.1).
func isAmbiguous(r *http.Request, raw []byte) bool {
	if r.ProtoAtLeast(1, 1) {
		return len(r.TransferEncoding) > 0 && rawFields(raw)["Content-Length"] != nil
	}
	return !r.Close && rawFields(raw)["Transfer-Encoding"] != nil
}

// rawFields parses a header again, for the fields that http.ReadRequest deletes.
func rawFields(raw []byte) textproto.MIMEHeader {
	text := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(raw), min(len(raw), readSize)))
	_, _ = text.ReadLine() // Both calls have already succeeded on these bytes.
	fields, _ := text.ReadMIMEHeader()
	return fields
}

// inHost has the bytes that RFC 3986 allows in a host and port.
var inHost = newByteSet(alphanumeric + "!$%&'()*+,-.:;=[]_~")

func (c *Conn) refuse(r refusal) {
	if r.status == 0 {
		return
	}
	line := fmt.Sprint(r.status, " ", http.StatusText(r.status))
	if r.detail != "" {
		line += ": " + r.detail
	}
	text := line
	if r.status == http.StatusNotImplemented {
		text = "Unsupported transfer encoding"
	}
	c.writes.by = time.Time{}
	reply := "HTTP/1.1 " + line + "\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n" + text
	if _, err := c.write([]byte(reply)); err == nil {
		_ = CloseWrite(c.Conn) // If this fails, the close follows soon.
		c.discard(c.in, lingerTime)
	}
}

// first is Header.Get for a name in canonical form.
func first(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// hasToken reports whether a list of words has token, in any case.
func hasToken(list, token string) bool {
	for list != "" {
		word := list
		if i := strings.IndexAny(list, ", \t"); i >= 0 {
			word = list[:i]
			list = list[i+1:]
		} else {
			list = ""
		}
		if len(word) == len(token) && strings.EqualFold(word, token) {
			return true
		}
	}
	return false
}
