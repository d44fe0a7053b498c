package bridge

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

var longAgo = time.Unix(1, 0)

// An exchange is one request and its response, seen from both sides of the bridge.
//
// net/http's writer and body block natively, so the hub never touches them. Plain goroutines call them,
// with buffers of their own. A cancelled caller can therefore just leave a call behind; finish
// interrupts those that are left.
type exchange struct {
	outer    http.ResponseWriter
	request  *http.Request // net/http's
	inner    http.Request  // the handler's
	end      ending        // the handler's greenlet owns it
	stopping func() bool
	answer   h1.Answer
	scope    cancel.Request // the handler runs in it, and has it for a context
	stalled  atomic.Bool    // a body read was given up, and the body has not ended since
	header   http.Header    // the handler's; net/http gets copies
	watch    core.Watch     // for the end of the handler's greenlet

	mu       native.Mutex         // guards the rest
	calls    int                  // how many calls into net/http are under way
	finisher wait.Queue[struct{}] // woken when there are none
	crash    error                // the first panic in such a call
	finished bool                 // the handler has ended or been overtaken, so no call may start
	awaiting wait.Queue[struct{}] // woken when the handler has ended or been overtaken

	reading, sending direction
	body             requestBody
	input            offhub.Reader // the request's body
	output           offhub.Writer // the response's body
	watchdog         watchdog

	head        head // status is 0 until the handler chooses one
	headSent    bool // a call has taken head
	superfluous int  // the status of a WriteHeader that came too late
	quota       h1.Quota
	broken      error // why nothing more can be written
	torn        bool  // a cancellation cut a write short
	hijacked    bool
}

func newExchange(w http.ResponseWriter, r *http.Request, b *Handler) *exchange {
	x := &exchange{outer: w, request: r, stopping: b.Stopping, header: w.Header().Clone()}
	x.answer.Responder = (*response)(x)
	x.answer.Route.Init(r, b.Mux)
	x.reading.limit = b.ReadProgress
	x.reading.call = &x.input
	x.sending.limit = b.WriteProgress
	x.sending.call = &x.output
	x.output.Init(&x.mu, func() { x.callEnded(&x.sending) })
	x.sending.link, _ = r.Context().Value(linkKey{}).(*link)
	if x.header == nil {
		x.header = http.Header{}
	}
	return x
}

// awaitHandler waits until the handler's greenlet has ended or been overtaken.
func (x *exchange) awaitHandler(task *core.Task) {
	if !x.watch.Start(task, x) {
		return
	}
	_ = core.Shield(func() error { // cannot fail behind a shield
		x.mu.Lock()
		defer x.mu.Unlock()
		return x.awaiting.Until(&x.mu, "server.Handler", core.Outside, func() bool { return x.finished || task.Dead() })
	})
}

// Ended is told of the end of the handler's greenlet.
func (x *exchange) Ended(*core.Task) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.awaiting.WakeFirst()
}
