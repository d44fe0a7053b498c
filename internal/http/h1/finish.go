package h1

import (
	"net/http"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// conclude sends, replaces or aborts the response, and reports whether the connection can carry another.
func (w *response) conclude(whole bool) (reusable bool) {
	switch w.ctx.answer.Verdict(w.sent, whole, w.err != nil) {
	case Abort:
		return false
	case Replace:
		w.replace()
	case Send:
	}
	return w.finish()
}

// replace puts a 503 in the place of a response of which nothing has been sent.
func (w *response) replace() {
	status, header, body := w.ctx.answer.Substitute()
	w.reply = reply{}
	w.err = nil
	w.emptyBuffers()
	w.chooseWith(status, header)
	_, _ = write(w, body) // The body is only buffered, so this cannot fail.
}

// finish sends the rest of the response, and reports whether the connection can carry another.
func (w *response) finish() (reusable bool) {
	c := w.c
	w.choose(http.StatusOK)
	w.commit(nil)
	w.endBody()
	w.ended = true
	_ = w.send() // w.err has the outcome.
	if w.err != nil && core.Current().Cancelled() != nil {
		_, _ = core.Timeout(FlushTime, true, w.send) // w.err has this outcome too.
		return false
	}
	if w.err != nil {
		return false
	}
	bodyExpected := !w.isHead && bodyAllowed(w.status)
	short := bodyExpected && w.quota.sized && !w.quota.Met()
	b := &w.body
	switch {
	case w.last || short:
	case b.ended.Load():
		return true
	case b.discardable():
		return c.discard(b.parsed, c.Server.Progress)
	}
	w.linger(w.endsAtClose || short)
	return false
}

// noteCutOff asks for a reset if a close would make an unfinished response look whole.
func (w *response) noteCutOff() {
	unfinished := w.sent && (!w.ended || w.err != nil)
	if w.endsAtClose && unfinished {
		w.c.cutOff = true
	}
}
