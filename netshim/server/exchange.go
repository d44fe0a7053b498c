package server

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

var (
	errFinished = errors.New("server: request used after its handler returned; wait for the greenlets that share it")
	longAgo     = time.Unix(1, 0)
)

// An exchange is one request and its response, seen from both sides of the bridge.
//
// net/http's writer and body block natively, so the hub never touches them. It sends errands, which
// work on buffers of their own. A cancelled caller can therefore just walk away from one; finish
// calls off those that are left.
type exchange struct {
	outer    http.ResponseWriter
	request  *http.Request // net/http's
	draining *atomic.Bool
	stalled  atomic.Bool // a body read was given up, and the body has not ended since
	header   http.Header // the handler's; net/http gets copies

	monitor        // guards the rest, and the requestBody
	errands  int   // under way
	crash    error // the first panic in an errand
	finished bool  // the handler has ended, so no errand may start

	reading, sending errand

	head        head   // status is 0 until the handler chooses one
	headSent    bool   // an errand has taken head
	superfluous int    // the status of a WriteHeader that came too late
	explains    bool   // head is a cancelled handler's way to say that it failed
	room        int64  // how much more body head allows, or -1 for any amount
	buffered    []byte // body that no errand has taken
	writing     bool   // a call has the turn to write
	broken      error  // why nothing more can be written
	torn        bool   // a cancellation cut a write short
	hijacked    bool
}

// An errand is a call into net/http on a goroutine of its own.
type errand struct {
	busy bool
	err  error
}

func (e *errand) done() bool { return !e.busy }

// A head is a status and the header as it was when the status was chosen.
type head struct {
	status int
	header http.Header
}

func newExchange(w http.ResponseWriter, r *http.Request, draining *atomic.Bool) *exchange {
	x := &exchange{outer: w, request: r, draining: draining, header: w.Header().Clone()}
	if x.header == nil {
		x.header = http.Header{}
	}
	return x
}

// launch starts call as e. The caller holds mu, and has seen that x is not finished.
func (x *exchange) launch(e *errand, call func() error) {
	e.busy = true
	x.errands++
	native.Go(func() {
		err := http.ErrAbortHandler // stands if call panics
		defer func() {
			crash := panicValue(recover())
			x.update(func() {
				*e = errand{err: err}
				x.errands--
				x.crash = cmp.Or(x.crash, crash)
			})
		}()
		err = call()
	})
}

// pace lets other greenlets run if err is not nil, and returns it. Most failures here are sticky and
// come without parking, so a loop that ignored them would never give up the hub. The caller does not
// hold mu.
func pace(err error) error {
	if err != nil {
		core.Current().GiveWay()
	}
	return err
}

// finish completes the response on net/http's goroutine, once the handler has ended.
func (x *exchange) finish(end ending) {
	if end.form != nil {
		defer end.form.RemoveAll() //nolint:errcheck // nobody is left to tell
	}
	abort := x.recall(end)
	if crash := cmp.Or(end.panicked, x.crash); crash != nil {
		panic(crash)
	}
	switch {
	case x.hijacked:
	case abort:
		panic(http.ErrAbortHandler)
	case x.head.status == 0 && end.cancelled:
		http.Error(x.outer, http.StatusText(http.StatusServiceUnavailable), http.StatusServiceUnavailable)
	case x.head.status == 0:
		x.setHeader(x.header) // the status is left to net/http, or to a middleware on the way there
		x.askToClose()
	default:
		if !x.headSent {
			x.writeHead(x.head)
		}
		if x.superfluous != 0 {
			x.outer.WriteHeader(x.superfluous) // for net/http to log
		}
		if len(x.buffered) > 0 {
			_, _ = x.outer.Write(x.buffered) // net/http deals with a client that has gone
		}
		maps.Copy(x.outer.Header(), x.header) // for the trailers
	}
}

// recall ends the errands, after which nobody else changes x. It reports whether the response may be
// incomplete.
func (x *exchange) recall(end ending) (abort bool) {
	x.mu.Lock()
	x.finished = true
	x.changed()
	reading, sending, pending := x.reading.busy, x.sending.busy, x.errands > 0
	abort = x.torn || x.writing || end.cancelled && x.head.status != 0 && !x.explains && x.room != 0
	x.mu.Unlock()

	// Behind a middleware that hides deadlines, the errands end only when the client lets them.
	if reading {
		_ = http.NewResponseController(x.outer).SetReadDeadline(longAgo)
	}
	if sending {
		_ = http.NewResponseController(x.outer).SetWriteDeadline(longAgo)
	}
	if pending {
		x.waitShielded("server.Handler, for net/http", func() bool { return x.errands == 0 })
	}
	if reading {
		forbidReuse(x.outer)
	}
	return abort
}

// forbidReuse makes net/http close an HTTP/1 connection after this response, even if the header has
// been sent. An interrupted read cancels the connection's context, and leaves body behind that would
// be taken for the next request. Overrunning a MaxBytesReader is the only public way to ask.
func forbidReuse(w http.ResponseWriter) {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_, _ = http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
}

// writeHead, like the two below, runs off the hub.
func (x *exchange) writeHead(h head) {
	x.setHeader(h.header)
	if h.status >= http.StatusOK {
		x.askToClose()
	}
	x.outer.WriteHeader(h.status)
}

func (x *exchange) setHeader(header http.Header) {
	outer := x.outer.Header()
	clear(outer)
	maps.Copy(outer, header)
}

// askToClose sends a client elsewhere during a shutdown. HTTP/2 turns the header into a GOAWAY.
//
// It also gives up on a stalled HTTP/1 upload: to reuse the connection, net/http would wait for the
// rest of the body before it sent the head.
func (x *exchange) askToClose() {
	if x.draining.Load() || x.stalled.Load() && x.request.ProtoMajor == 1 {
		x.outer.Header().Set("Connection", "close")
	}
}
