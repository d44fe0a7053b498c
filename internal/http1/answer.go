package http1

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

// An Answer decides what a client gets from a handler that is cut short, in any version of HTTP.
// Any goroutine may use it.
type Answer struct {
	mu       native.Mutex
	status   int  // 0 until the handler chooses one
	late     bool // it was cancelled by then
	cut      bool
	onHijack []func()
}

// AnswerKey is the key of a request's *Answer in its context.
type AnswerKey struct{}

// A Verdict is what to do with a response once its handler has ended.
type Verdict int

// The verdicts.
const (
	Send    Verdict = iota // as it is
	Replace                // with a 503
	Abort                  // so that the client cannot take it for a whole one
)

// Choose records the final status that the caller has chosen.
func (a *Answer) Choose(status int) {
	cancelled := core.Current().Cancelled() != nil
	a.mu.Lock()
	defer a.mu.Unlock()
	a.status, a.late = status, cancelled || a.cut
}

// Cut records that the handler was killed or ran out of time, and reports whether it has chosen no status.
func (a *Answer) Cut() (unanswered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cut = true
	return a.status == 0
}

// Verdict is told whether any of the response has left, whether all of a declared length is
// written, and whether a write has failed. It prefers a 503 to an abort, since a client that
// gets no byte at all may send its request again.
func (a *Answer) Verdict(sent, whole, torn bool) Verdict {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch explains := a.late && a.status >= http.StatusMultipleChoices; {
	case !torn && (!a.cut || explains || whole && (sent || !a.late)):
		return Send
	case a.cut && !sent:
		return Replace
	}
	return Abort
}

// OnHijack has fn called if the connection is hijacked.
func (a *Answer) OnHijack(fn func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onHijack = append(a.onHijack, fn)
}

// Hijacked calls what OnHijack was given.
func (a *Answer) Hijacked() {
	a.mu.Lock()
	calls := a.onHijack
	a.mu.Unlock()
	for _, fn := range calls {
		fn()
	}
}

// ErrFinished is the error of a writer whose handler has returned.
var ErrFinished = errors.New("server: request used after its handler returned; wait for the greenlets that share it")

// Pace lets other greenlets run if err is not nil, and returns it. Most failures of a response are
// sticky and come without parking, so a loop that ignored them would never give up the hub.
func Pace(err error) error {
	if err != nil {
		core.Current().GiveWay()
	}
	return err
}

// Interim reports whether a final status has to follow status. It panics if status is none at all.
func Interim(status int) bool {
	if status < 100 || status > 999 {
		panic(fmt.Sprintf("server: WriteHeader was given %d; a status has three digits", status))
	}
	return status < http.StatusOK && status != http.StatusSwitchingProtocols
}

// IsAbort reports whether a handler's panic only asks for its response to be dropped.
func IsAbort(recovered any) bool {
	err, ok := recovered.(error)
	return ok && errors.Is(err, http.ErrAbortHandler)
}
