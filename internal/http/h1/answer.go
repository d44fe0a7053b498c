package h1

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// An Answer decides what a client gets from a handler that is cut short, in any version of HTTP.
// Any goroutine may use it, once the exported fields are set.
type Answer struct {
	Responder Responder
	Route     Route

	overtaken atomic.Bool // The server answers without the handler. It is set under mu.
	hijacked  atomic.Bool
	holdsSlot atomic.Bool
	slot      Slot // It is set before holdsSlot.

	mu          native.Mutex
	late        bool        // The handler had been cancelled when it chose its status.
	cut         bool        // The handler was killed or ran out of time.
	settled     bool        // The handler can no longer be overtaken.
	status      int         // It is 0 until the handler chooses one.
	replacement int         // This is the result of Replacement at the moment of Overtake.
	header      http.Header // This is the argument of Overtake.
}

// A Responder is the server's own http.ResponseWriter.
type Responder interface {
	CloseNotify() <-chan bool
	// Progress returns the arguments for Verdict, as they are now.
	Progress() (sent, whole, failed bool)
	// Overtake fails the handler's calls, and has the response completed elsewhere. It never blocks.
	Overtake()
}

// Owns reports whether w is the server's own writer, with no middleware's around it.
func (a *Answer) Owns(w http.ResponseWriter) bool { return any(w) == a.Responder }

// CloseNotify calls the CloseNotify of the server's own writer.
func (a *Answer) CloseNotify() <-chan bool { return a.Responder.CloseNotify() }

// Describe makes an Answer the core.Request of its handler's greenlet.
func (a *Answer) Describe(atRest bool) string { return a.Route.Describe(atRest) }

// AnswerKey is the key of a request's *Answer in its context.
type AnswerKey struct{}

// A Verdict is what to do with a response once its handler has ended.
type Verdict int

// The verdicts.
const (
	Send    Verdict = iota // Send the response as it is.
	Replace                // Send the result of Substitute in its place.
	Abort                  // End it so that the client cannot take it for a whole one.
)

// Choose records the final status that the caller has chosen.
func (a *Answer) Choose(status int) {
	cancelled := core.Current().Cancelled() != nil
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status = status
	a.late = cancelled || a.cut
}

// Cut records that the handler was killed or ran out of time, and reports whether it has chosen no status.
func (a *Answer) Cut() (unanswered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cut = true
	return a.status == 0
}

// IsCut reports whether Cut or Overtake has been called.
func (a *Answer) IsCut() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.cut
}

// Overtake has the server answer now, unless the handler has ended or hijacked its connection. A 503
// gets the fields of header, which may be nil. The caller holds the baton of the handler's hub.
func (a *Answer) Overtake(header http.Header) {
	a.mu.Lock()
	due := !a.settled
	if due {
		a.settled = true
		a.cut = true
		a.header = header
		a.overtaken.Store(true)
	}
	a.mu.Unlock()
	if !due {
		return
	}
	replacement := a.predictReplacement()
	a.mu.Lock()
	a.replacement = replacement
	a.mu.Unlock()
	a.Responder.Overtake()
}

// Overtaken reports whether the server answers without the handler.
func (a *Answer) Overtaken() bool { return a.overtaken.Load() }

// Settle records that the handler has ended, and reports whether it was overtaken first.
func (a *Answer) Settle() (overtaken bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settled = true
	return a.Overtaken()
}

// Explain replaces the error of an overtaken handler's call with ErrOvertaken.
func (a *Answer) Explain(err error) error {
	if err != nil && a.Overtaken() {
		return ErrOvertaken
	}
	return err
}

// Verdict decides what to do with the response. The arguments say whether any of it has been sent,
// whether all of a declared length has been written, and whether a write has failed. It prefers a
// 503 to an abort, since a client that gets no byte at all may send its request again.
func (a *Answer) Verdict(sent, whole, failed bool) Verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	mayBeUnfinished := a.Overtaken() && !whole
	reportsCancellation := a.late && a.status >= http.StatusMultipleChoices && !mayBeUnfinished
	// A success that was chosen after the cancellation stands only if some of it has been sent.
	complete := whole && (sent || !a.late)
	fitToSend := !a.cut || reportsCancellation || complete
	switch {
	case fitToSend && !failed:
		return Send
	case a.cut && !sent:
		return Replace
	}
	return Abort
}

// Replacement returns the status that the client gets in place of the handler's response, or 0.
func (a *Answer) Replacement() int {
	if !a.Overtaken() {
		return a.predictReplacement()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.replacement
}

func (a *Answer) predictReplacement() int {
	if a.Verdict(a.Responder.Progress()) != Replace {
		return 0
	}
	status, _, _ := a.Substitute()
	return status
}

// Substitute returns the response for the verdict Replace. It is a 503, unless an overtaken handler
// had answered its cancellation with an error status, of which only the body may be unfinished.
func (a *Answer) Substitute() (status int, header http.Header, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	status = http.StatusServiceUnavailable
	choseError := a.late && a.status >= http.StatusBadRequest
	if a.Overtaken() && choseError {
		status = a.status
	}
	body = http.StatusText(status) + "\n"
	header = a.header.Clone()
	if header == nil {
		header = http.Header{}
	}
	// A middleware may have set these for a body that was to pass through its writer.
	for _, name := range []string{"Content-Encoding", "Transfer-Encoding", "Trailer"} {
		header.Del(name)
	}
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	return status, header, body
}

// A Slot is a request's share of a limit on how many run at once.
type Slot interface{ Release() }

// HoldSlot gives the request its only slot, until ReleaseSlot or Hijacked.
func (a *Answer) HoldSlot(slot Slot) {
	a.slot = slot
	a.holdsSlot.Store(true)
}

// ReleaseSlot releases the request's slot, if it still holds one.
func (a *Answer) ReleaseSlot() {
	if a.holdsSlot.Swap(false) {
		a.slot.Release()
	}
}

// Hijacked records that the handler has taken the connection, which frees it from the server's limits.
func (a *Answer) Hijacked() {
	a.Settle()
	a.hijacked.Store(true)
	a.ReleaseSlot()
}

// IsHijacked reports whether Hijacked has been called.
func (a *Answer) IsHijacked() bool { return a.hijacked.Load() }
