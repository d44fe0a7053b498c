package h1

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// commit ends the head, unless that has been done, and adds the pending body. If the body is longer
// than what is pending, sample is its beginning. Otherwise sample is nil.
func (w *response) commit(sample []byte) {
	if w.committed {
		return
	}
	w.committed = true
	w.c.mu.Lock()
	finished := w.finished
	duplex := w.duplex
	stopping := w.c.stopping
	w.c.mu.Unlock()
	if sample == nil {
		sample = w.pending
	}
	if w.sniff && len(sample) > 0 {
		w.out.field("Content-Type", http.DetectContentType(sample))
	}
	if !w.hasDate {
		w.out = append(w.out, w.c.Server.dateField(w.c.host.Now())...)
	}
	framingChosen := w.hasLength || w.hasTrailers || w.codings != nil
	// An empty answer to a HEAD says nothing of the body that a GET would have.
	lengthKnown := finished && (!w.isHead || len(sample) > 0)
	if lengthKnown && !framingChosen {
		w.quota.length = int64(len(w.pending))
		w.quota.sized = true
	}
	endsWithoutClose := w.isHead || w.quota.sized || !bodyAllowed(w.status)
	keepAlive10 := w.asksToKeep && endsWithoutClose
	w.commitFraming()
	if w.closeRequested(keepAlive10) {
		w.last = true
	}
	w.settleBody(finished, duplex, stopping)
	if w.endsAtClose {
		w.last = true
	}
	if stopping && !w.last {
		w.last = !w.anotherFollows(finished)
	}
	w.commitConnection(keepAlive10)
	w.out = append(w.out, "\r\n"...)
	frame(w, w.pending)
}

// closeRequested reports whether the client, the handler or the server's settings want this response
// to be the last. keepAlive10 says that a client of HTTP/1.0 has asked for more, and can have it.
func (w *response) closeRequested(keepAlive10 bool) bool {
	byClient := !keepAlive10 && (!w.http11 || w.asksToClose)
	byHandler := len(w.connection) > 0 && w.connection[0] == "close"
	return byClient || byHandler || w.c.Server.NoKeepAlive
}

// commitFraming says how the client is to find the body's end.
func (w *response) commitFraming() {
	identity := w.codings != nil && w.codings[0] == "identity"
	sized := w.quota.sized && (w.codings == nil || identity)
	switch {
	case !bodyAllowed(w.status):
	case sized:
		w.out = append(w.out, "Content-Length: "...)
		w.out = strconv.AppendInt(w.out, w.quota.length, 10)
		w.out = append(w.out, crlf...)
	case w.isHead:
	case !w.http11 || identity:
		w.endsAtClose = true
	default:
		w.chunked = true
		if w.codings != nil && w.codings[0] != "chunked" {
			w.out.fields("Transfer-Encoding", w.codings)
		}
		w.out.field("Transfer-Encoding", "chunked")
	}
}

// settleBody discards the rest of the request's body, or makes this response the last. Many clients
// read no response until they have sent everything, so a response that may yet grow large waits for that.
func (w *response) settleBody(finished, duplex, stopping bool) {
	b := &w.body
	switch {
	case w.last:
	case w.status == http.StatusRequestEntityTooLarge && b.parsed != nil:
		w.last = true // http.MaxBytesReader can tell only net/http's own writer of an overrun.
	case w.expectsContinue:
		w.last = !b.taken.Load() // The client may never send the body.
	case b.ended.Load():
	case duplex:
	case finished && !stopping:
		w.last = !b.discardable() // finish discards the body, after the response.
	case finished:
		b.discardInTurn() // Only then can we see whether another request follows.
		w.last = !b.ended.Load()
	default:
		b.discard()
		w.last = !b.ended.Load()
	}
}

// anotherFollows reports whether another request has begun to arrive, which a shutdown must not drop.
func (w *response) anotherFollows(finished bool) bool {
	if !w.body.ended.Load() {
		return false
	}
	if !finished {
		previous := w.c.limitReads(time.Time{})
		defer w.c.limitReads(previous)
	}
	return w.c.requestArrived()
}

func (w *response) commitConnection(keepAlive10 bool) {
	list := strings.Join(w.connection, ",")
	switching := w.status == http.StatusSwitchingProtocols && w.upgrade && hasToken(list, "upgrade")
	mustAnnounceClose := w.last && !switching && !hasToken(list, "close")
	switch {
	case mustAnnounceClose:
		if w.http11 {
			w.out.field("Connection", "close")
		}
	case w.connection != nil:
		w.out.fields("Connection", w.connection)
	case keepAlive10:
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
	_ = trailer.Write(&w.out) // Writing to an output cannot fail.
	w.out = append(w.out, "\r\n"...)
}
