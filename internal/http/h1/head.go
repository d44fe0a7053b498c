package h1

import (
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
)

// A reply is what a handler has said. Its head is written in two steps: choose writes the fields
// as they are when the status is fixed, and commit adds those that depend on the body.
type reply struct {
	status int   // It is 0 until it is chosen.
	quota  Quota // Its length is declared by the handler, or found by commit.

	// These describe the header as it was when the status was chosen.
	connection, codings []string
	trailers            []string // The names that the Trailer field declares.
	hasTrailers         bool
	hasLength, hasDate  bool
	sniff, upgrade      bool

	committed, chunked bool
	endsAtClose        bool // The client has no other way to find the body's end.
	ended              bool // All of the response is in the output.
}

// notTrailers are the fields that RFC 7230, section 4.1.2, keeps out of a trailer, beside If-*.
var notTrailers = strings.Fields(`Authorization Cache-Control Connection Content-Encoding Content-Length
	Content-Range Content-Type Expect Host Keep-Alive Max-Forwards Pragma Proxy-Authenticate
	Proxy-Authorization Proxy-Connection Range Realm Te Trailer Transfer-Encoding Www-Authenticate`)

func (w *response) statusLine(status int) {
	if status == http.StatusOK && w.http11 {
		w.out = append(w.out, "HTTP/1.1 200 OK\r\n"...)
		return
	}
	version := "HTTP/1.0 "
	text := http.StatusText(status)
	if w.http11 {
		version = "HTTP/1.1 "
	}
	if text == "" {
		text = "status code " + strconv.Itoa(status)
	}
	w.out = append(w.out, version...)
	w.out = strconv.AppendInt(w.out, int64(status), 10)
	w.out = append(w.out, ' ')
	w.out = append(w.out, text...)
	w.out = append(w.out, crlf...)
}

// sendInterim sends an interim response.
func (w *response) sendInterim(status int, h http.Header) error {
	if status == http.StatusContinue {
		w.body.owesContinue.Store(false)
	}
	w.statusLine(status)
	w.out.header(h, func(name string, _ []string) bool { return name != "Content-Length" && name != "Transfer-Encoding" })
	w.out = append(w.out, "\r\n"...)
	return w.flush()
}

// choose fixes the status and the header, unless that has been done.
func (w *response) choose(status int) { w.chooseWith(status, w.header) }

func (w *response) chooseWith(status int, header http.Header) {
	if w.status != 0 {
		return
	}
	w.status = status
	w.sniff = true
	w.ctx.answer.Choose(status)
	w.statusLine(status)
	w.out.header(header, w.note)
}

// note keeps what commit must know of one field, and reports whether to send it as it is.
func (w *response) note(name string, values []string) (send bool) {
	value := ""
	if len(values) > 0 {
		value = values[0]
	}
	switch name {
	case "Connection":
		w.connection = append([]string{}, values...)
		return false
	case "Transfer-Encoding":
		if value != "" {
			w.codings = slices.Clone(values)
			w.sniff = false
		}
		return false
	case "Content-Length":
		w.hasLength = true
		if !w.quota.Declare(value) && value != "" {
			w.c.Server.logf("http: invalid Content-Length of %q", value)
		}
		return false
	case "Content-Type":
		w.sniff = false
		return w.status != http.StatusNotModified
	case "Content-Encoding":
		w.sniff = w.sniff && value == ""
	case "Date":
		w.hasDate = true
	case "Upgrade":
		w.upgrade = value != ""
	case "Trailer":
		w.hasTrailers = w.hasTrailers || len(values) > 0
		for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
			name = http.CanonicalHeaderKey(textproto.TrimString(name))
			if !strings.HasPrefix(name, "If-") && !slices.Contains(notTrailers, name) {
				w.trailers = append(w.trailers, name)
			}
		}
	default:
		w.hasTrailers = w.hasTrailers || strings.HasPrefix(name, http.TrailerPrefix)
	}
	return true
}
