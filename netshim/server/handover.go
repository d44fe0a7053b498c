package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/syncshim"
)

// flushTime is how long net/http has to send the last responses once every handler has ended.
const flushTime = time.Second

// A handover is the listener through which one HTTP.Serve passes connections to net/http.
type handover struct {
	server *http.Server
	addr   net.Addr
	offers *syncshim.Channel[net.Conn]

	// net/http's Shutdown drops every request that it has not finished reading. So it is put off
	// while this counts a connection that may yet bring one, or the loop that accepts them.
	holds atomic.Int64

	mu         native.Mutex
	conns      map[net.Conn]*httpConn // those that net/http serves, by what it was given
	goroutines int                    // in the server's Serve and Shutdown
	ended      wait.Queue[struct{}]   // woken when none of either is left
	failure    error                  // of the server's Serve
}

type connKey struct{}

// startHandover runs srv, and closes l if that fails.
func startHandover(srv *http.Server, l net.Listener) *handover {
	h := &handover{server: srv, addr: l.Addr(), offers: syncshim.NewChannel[net.Conn](), conns: map[net.Conn]*httpConn{}}
	h.holds.Store(1)
	connState, connContext := srv.ConnState, srv.ConnContext
	srv.ConnState = func(c net.Conn, state http.ConnState) {
		if connState != nil {
			connState(unwrap(c), state)
		}
		h.track(h.find(c), state)
	}
	srv.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		if connContext != nil {
			ctx = connContext(ctx, unwrap(c))
		}
		return context.WithValue(ctx, connKey{}, h.find(c))
	}
	serve := srv.Serve
	if srv.TLSConfig != nil {
		serve = func(l net.Listener) error { return srv.ServeTLS(l, "", "") }
	}
	h.spawn(func() {
		defer h.offers.Close()
		if err := serve(h); !errors.Is(err, http.ErrServerClosed) {
			h.failure = err
			_ = l.Close()
		}
	})
	return h
}

func (h *handover) Accept() (net.Conn, error) { return h.offers.Get() }
func (h *handover) Addr() net.Addr            { return h.addr }

func (h *handover) Close() error {
	h.offers.Close()
	return nil
}

// spawn runs fn on a plain goroutine, so that net/http's own goroutines are plain too.
func (h *handover) spawn(fn func()) {
	h.update(func() { h.goroutines++ })
	native.Go(func() {
		defer h.update(func() { h.goroutines-- })
		fn()
	})
}

func (h *handover) idle() bool { return h.goroutines == 0 && len(h.conns) == 0 }

func (h *handover) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if change(); h.idle() {
		h.ended.WakeFirst()
	}
}

func (h *handover) find(c net.Conn) *httpConn {
	h.mu.Lock()
	defer h.mu.Unlock()
	if secure, ok := c.(*tls.Conn); ok && h.conns[c] == nil {
		c = secure.NetConn()
	}
	return h.conns[c]
}

func (h *handover) track(c *httpConn, state http.ConnState) {
	h.update(func() {
		if c.state = state; c.done() {
			delete(h.conns, c.given)
			c.greenlet.WakeFirst()
		} else if state == http.StateIdle {
			c.heard.Store(false)
		}
	})
}

// release gives up a hold. After the last, net/http ends keep-alives, sends GOAWAY and runs its hooks.
func (h *handover) release() {
	if h.holds.Add(-1) == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		cancel() // the loop does the waiting
		h.spawn(func() { _ = h.server.Shutdown(ctx) })
	}
}

// finish ends the server, once the loop's jobs have ended.
func (h *handover) finish() {
	awaitIdle := func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.ended.Until(&h.mu, "Serve, for net/http", core.Outside, h.idle)
	}
	if _, err := core.Timeout(flushTime, true, awaitIdle); err != nil {
		_ = wait.Close("Serve, to close its connections", h.server.Close)
		_ = core.Shield(awaitIdle) // cannot fail behind a shield
	}
}
