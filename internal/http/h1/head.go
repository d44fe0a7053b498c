package h1

import (
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A reply is what a handler has said. Its head is written in two steps: choose writes the fields
// as they are when the status is fixed, and commit adds those that depend on the body.
type reply struct {
	status int   // 0 until chosen
	quota  Quota // its length is declared or found

	// The header, as it was when the status was chosen.
	connection, codings []string
	trailers            []string // the names declared
	hasTrailers         bool
	hasLength, hasDate  bool
	sniff, upgrade      bool

	committed, chunked bool
	endsAtClose        bool // the client has no other way to find the body's end
	ended              bool // all of it is in the output
}

// notTrailers are the fields that RFC 7230, section 4.1.2, keeps out of a trailer, beside If-*.
var notTrailers = strings.Fields(`Authorization Cache-Control Connection Content-Encoding Content-Length
	Content-Range Content-Type Expect Host Keep-Alive Max-Forwards Pragma Proxy-Authenticate
	Proxy-Authorization Proxy-Connection Range Realm Te Trailer Transfer-Encoding Www-Authenticate`)

func (w *response) statusLine(status int) {
	if status == http.StatusOK && w.modern {
		w.out = append(w.out, "HTTP/1.1 200 OK\r\n"...)
		return
	}
	version, text := "HTTP/1.0 ", http.StatusText(status)
	if w.modern {
		version = "HTTP/1.1 "
	}
	if text == "" {
		text = "status code " + strconv.Itoa(status)
	}
	w.out = append(strconv.AppendInt(append(w.out, version...), int64(status), 10), ' ')
	w.out = append(append(w.out, text...), "\r\n"...)
}

// inform sends an interim response.
func (w *response) inform(status int, h http.Header) error {
	if status == http.StatusContinue {
		w.body.invited.Store(false)
	}
	w.statusLine(status)
	w.out.header(h, func(name string, _ []string) bool { return name != "Content-Length" && name != "Transfer-Encoding" })
	w.out = append(w.out, "\r\n"...)
	return w.flush()
}

// choose fixes the status and the header, unless they are fixed.
func (w *response) choose(status int) { w.chooseWith(status, w.header) }

func (w *response) chooseWith(status int, header http.Header) {
	if w.status != 0 {
		return
	}
	w.status, w.sniff = status, true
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
			w.codings, w.sniff = slices.Clone(values), false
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

// commit ends the head, unless it is ended, and adds the pending body. sample is how the body
// begins, if there is more of it than that.
func (w *response) commit(sample []byte) {
	if w.committed {
		return
	}
	w.committed = true
	w.c.mu.Lock()
	finished, duplex, stopping := w.finished, w.duplex, w.c.stopping
	w.c.mu.Unlock()
	if sample == nil {
		sample = w.pending
	}
	if w.sniff && len(sample) > 0 {
		w.out.field("Content-Type", http.DetectContentType(sample))
	}
	if !w.hasDate {
		w.out = append(w.out, w.c.Server.dateField(w.c.hub.Now())...)
	}
	// An empty answer to a HEAD says nothing of the body that a GET would have.
	if finished && !w.hasLength && !w.hasTrailers && w.codings == nil && (!w.head || len(sample) > 0) {
		w.quota.length, w.quota.sized = int64(len(w.pending)), true
	}
	keepsOld := w.asksToKeep && (w.head || w.quota.sized || !bodyAllowed(w.status))
	w.commitFraming()
	w.last = w.last || !keepsOld && (!w.modern || w.asksToClose) ||
		len(w.connection) > 0 && w.connection[0] == "close" || w.c.Server.NoKeepAlive
	w.settleBody(finished, duplex, stopping)
	w.last = w.last || w.endsAtClose || stopping && !w.followed(finished)
	w.commitConnection(keepsOld)
	w.out = append(w.out, "\r\n"...)
	frame(w, w.pending)
}

// commitFraming says how the client is to find the body's end.
func (w *response) commitFraming() {
	identity := w.codings != nil && w.codings[0] == "identity"
	sized := w.quota.sized && (w.codings == nil || identity)
	switch {
	case !bodyAllowed(w.status):
	case sized:
		w.out = append(strconv.AppendInt(append(w.out, "Content-Length: "...), w.quota.length, 10), "\r\n"...)
	case w.head:
	case !w.modern || identity:
		w.endsAtClose = true
	default:
		w.chunked = true
		if w.codings != nil && w.codings[0] != "chunked" {
			w.out.fields("Transfer-Encoding", w.codings)
		}
		w.out.field("Transfer-Encoding", "chunked")
	}
}

// settleBody gets the rest of the request out of the way, or gives the connection up. Many clients
// read no response until they have sent everything, so one that may yet grow large waits for that.
func (w *response) settleBody(finished, duplex, stopping bool) {
	b := &w.body
	switch {
	case w.last:
	case w.status == http.StatusRequestEntityTooLarge && b.parsed != nil:
		w.last = true // http.MaxBytesReader can tell only net/http's own writer of an overrun
	case w.expects:
		w.last = !b.taken.Load() // the client may never send it
	case b.ended.Load():
	case duplex:
	case finished && !stopping:
		w.last = !b.discardable() // finish discards it, after the response
	case finished:
		b.discardInTurn() // to see whether another request follows
		w.last = !b.ended.Load()
	default:
		b.discard()
		w.last = !b.ended.Load()
	}
}

// followed reports whether another request has begun to arrive, which a shutdown must not drop.
func (w *response) followed(finished bool) bool {
	if !w.body.ended.Load() {
		return false
	}
	if !finished {
		defer w.c.limitReads(w.c.limitReads(time.Time{}))
	}
	return w.c.glance()
}

func (w *response) commitConnection(keepsOld bool) {
	list := strings.Join(w.connection, ",")
	switching := w.status == http.StatusSwitchingProtocols && w.upgrade && hasToken(list, "upgrade")
	switch {
	case w.last && !switching && !hasToken(list, "close"):
		if w.modern {
			w.out.field("Connection", "close")
		}
	case w.connection != nil:
		w.out.fields("Connection", w.connection)
	case keepsOld:
		w.out.field("Connection", "keep-alive")
	}
}

// endBody adds the last chunk and the trailer.
func (w *response) endBody() {
	if !w.chunked {
		return
	}
	trailer := http.Header{}
	for name, values := range w.header {
		if name, ok := strings.CutPrefix(name, http.TrailerPrefix); ok {
			trailer[name] = slices.Clip(values)
		}
	}
	for _, name := range w.trailers {
		trailer[name] = append(trailer[name], w.header[name]...)
	}
	w.out = append(w.out, "0\r\n"...)
	_ = trailer.Write(&w.out) // an output takes everything
	w.out = append(w.out, "\r\n"...)
}
