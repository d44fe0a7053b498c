package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport/offhub"
	"github.com/greenhub/greenhub/syncshim"
)

const (
	defaultProgressTimeout = time.Minute
	defaultIdleTimeout     = 2 * time.Minute
	defaultMaxQueued       = 4096
	defaultMaxConns        = 100_000
)

// HTTP serves each request in a greenlet of its own, as [Handler] describes, except that a panic
// goes to the hub's error handler. It speaks HTTP/1 itself, on the hub, and leaves HTTP/2 to net/http.
//
// Set its fields before the first Serve, and do not copy it afterwards. It may serve several
// listeners at once, from one hub or many.
type HTTP struct {
	// Handler serves one request.
	Handler http.Handler

	// Limit is the most handlers that run at once, over all listeners; 0 means no limit. Further
	// requests wait their turn, and leave unanswered if their clients reset the connection or the
	// HTTP/2 stream. A handler that has hijacked its connection does not count.
	Limit int

	// TLSConfig, if set, makes the server speak HTTPS, with HTTP/2.
	TLSConfig *tls.Config

	// Of the six limits below, zero means the default and a negative value means none.

	// MaxQueued is the most requests that wait under Limit. A further one gets 503 at once, unless
	// one whose client has stopped sending can get it instead. The default is 4,096.
	MaxQueued int

	// MaxConns is the most connections that are open at once, over all listeners, not counting those
	// that are hijacked. At the limit accepting pauses, and new clients wait in the system's backlog.
	// The default is 100,000.
	MaxConns int

	// HeaderTimeout bounds the TLS handshake, and each request's header. The default is 10 seconds.
	HeaderTimeout time.Duration

	// ProgressTimeout bounds each wait for more of a request's body, and for a client to take more
	// of a response. The call fails with [os.ErrDeadlineExceeded]. The default is 60 seconds. A
	// deadline from [http.ResponseController] takes its place, and a zero one lifts it. A hijacked
	// connection has none.
	ProgressTimeout time.Duration

	// IdleTimeout bounds the wait for a connection's next request. The default is 2 minutes.
	IdleTimeout time.Duration

	// RequestTimeout is [Timeout] for every request, including its wait under Limit. The default is none.
	RequestTimeout time.Duration

	// Configure, if set, adjusts the settings and hooks of the http.Server that each Serve makes.
	// Its timeouts, where set, win over those above. With an ErrorLog, that hears of panics and
	// failed handshakes, in place of the hub's error handler. Do not keep the server: its own
	// Shutdown and Close wait natively, and reach only HTTP/2.
	//
	// BaseContext, ConnContext and ConnState run in greenlets, except that ConnState runs on plain
	// goroutines once a connection speaks HTTP/2. They see netshim's connections, not package net's.
	Configure func(*http.Server)

	service service
	queue   atomic.Pointer[queue] // The first Serve makes it, if there is a Limit.
}

// Serve accepts connections until [HTTP.Shutdown], and returns nil once they and their handlers have
// ended. It must be called in a greenlet. l may come from package netshim or package net.
//
// If the caller is killed or timed out, or the listener is closed or broken, Serve kills its
// handlers, waits for them, closes its connections and returns the cause. It always closes l.
func (h *HTTP) Serve(l net.Listener) error {
	if l == nil {
		return errors.New("server: Serve needs a listener, not nil; make one with netshim.Listen")
	}
	if err := cmp.Or(checkServe(h.Handler != nil, h.Limit, nil), checkCertificate(h.TLSConfig)); err != nil {
		_ = l.Close()
		return err
	}
	if h.Limit > 0 {
		maxWaiting := orDefault(h.MaxQueued, defaultMaxQueued)
		h.queue.CompareAndSwap(nil, &queue{slots: syncshim.NewSemaphore(h.Limit), maxWaiting: maxWaiting})
	}
	s := h.newSite(l)
	stopWatching := h.service.stopping.OnReady(s.loop.stopConnections)
	defer stopWatching()
	unhold := s.bridge.Hold()
	if _, ok := l.(pendingReporter); !ok {
		l = offhub.Listener(l) // not adopted, so that closing l still ends Serve
	}
	return s.loop.serve(source{
		socket: l,
		next: func() (*job, error) {
			conn, err := l.Accept()
			if err != nil {
				return nil, err
			}
			return s.newJob(conn), nil
		},
		stopped: func() {
			_ = l.Close()
			unhold()
		},
		finished: s.bridge.Finish,
	})
}

// Shutdown stops the server in three steps, and parks only its caller:
//
//  1. It accepts the clients that wait in the backlog and closes the listeners. Responses from then
//     on tell clients to close the connection.
//  2. After half a second, or half of grace if that is less, it closes the connections on which no
//     request has begun to arrive.
//  3. After grace it kills the handlers, including those that hijacked their connections. Once they
//     have ended, their responses have one second to be sent, and the connections are closed. A
//     handler that does not end is given up as in [Stream.Shutdown], and its client gets 503.
//
// It returns as soon as no connection or handler is left: nil, or an error that matches
// hub.ErrTimeout if the third step was needed. A listener that lacks netshim's Pending method is
// given 50 ms for its backlog, or a quarter of grace if that is less.
//
// Any greenlet or plain goroutine may call Shutdown. A handler cannot wait for itself, so there it
// returns nil at once, the steps go on, and Serve returns the error for what was cut off. A caller
// that is killed or timed out, and a later Serve, are as in [Stream.Shutdown].
func (h *HTTP) Shutdown(grace time.Duration) error {
	if h.service.loopOf(core.Current()) == nil {
		return h.service.shutdown(grace)
	}
	for _, l := range h.service.stop(grace) {
		l.enforceLater(grace)
	}
	return nil
}

// Stopping reports whether Shutdown has been called, so that a long response can end early.
func (h *HTTP) Stopping() bool { return h.service.stopping.IsSet() }

// WhenStopping returns something that becomes ready once Shutdown has been called, for
// [greenlet.WaitAny] or, through [syncshim.Ready], a Select.
func (h *HTTP) WhenStopping() greenlet.Waitable { return h.service.whenStopping() }
