package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/syncshim"
)

// An acceptor accepts on a plain goroutine, so that no busy hub holds up the others. It hands over
// by rendezvous: no connection can be stranded in the queue of a hub that has stopped accepting.
type acceptor struct {
	offers *syncshim.Channel[offer]
	socket socket

	mu       native.Mutex
	holding  bool // an offer is waiting for a hub
	ended    bool
	question *syncshim.Result[bool] // what callers of pending wait for; nil if none does
}

// A socket is a listener of package netshim.
type socket interface {
	net.Listener
	SetDeadline(time.Time) error
	Pending() bool
}

// An offer is the outcome of one Accept. Errors are handed out too, so the servers' back-off paces
// the acceptor.
type offer struct {
	conn net.Conn
	err  error
}

func startAcceptor(l net.Listener) *acceptor {
	a := &acceptor{offers: syncshim.NewChannel[offer](), socket: l.(socket)}
	native.Go(a.run)
	return a
}

func (a *acceptor) run() {
	for {
		conn, err := a.socket.Accept()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			a.answer(func() { _ = a.socket.SetDeadline(time.Time{}) }, a.socket.Pending) // fails only once closed
			continue
		}
		a.answer(func() { a.holding = true }, func() bool { return true })
		if a.offers.Put(offer{conn, err}) != nil {
			if err == nil {
				reset(conn)
			}
			a.answer(func() { a.holding, a.ended = false, true }, func() bool { return false })
			return
		}
		a.mu.Lock()
		a.holding = false
		a.mu.Unlock()
	}
}

// answer makes a change under the lock, and gives the verdict to those who asked before it.
func (a *acceptor) answer(change func(), verdict func() bool) {
	a.mu.Lock()
	change()
	question := a.question
	a.question = nil
	a.mu.Unlock()
	if question != nil {
		question.Set(verdict())
	}
}

// pending reports whether a client waits for a hub. Only the acceptor's goroutine can tell, since
// its Accept may be about to return one, so a deadline interrupts it.
func (a *acceptor) pending() (found bool) {
	a.mu.Lock()
	if a.holding || a.ended {
		defer a.mu.Unlock()
		return a.holding
	}
	if a.question == nil {
		a.question = new(syncshim.Result[bool])
		_ = a.socket.SetDeadline(time.Unix(1, 0)) // fails only once closed, which ends Accept too
	}
	question := a.question
	a.mu.Unlock()
	defer hold()()
	_ = core.Shield(func() (err error) { // fails only in a callback, which cannot accept either
		found, err = question.Get()
		return err
	})
	return found
}

// reset turns a client away as closing its listener would have, had it still been in the backlog.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*netshim.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

// An outlet is a listener that is fed by its port's acceptor.
type outlet struct {
	port   *Port
	closed atomic.Bool
	hangUp syncshim.Queue[struct{}] // never filled; closing it ends the waits
}

func (o *outlet) Accept() (net.Conn, error) {
	if o.closed.Load() {
		return nil, o.port.opError("accept", net.ErrClosed)
	}
	defer hold()()
	var next offer
	err := core.Current().BeginIO()
	if err == nil {
		_, err = syncshim.Select(o.hangUp.Into(nil), o.port.handOut.offers.Into(&next))
	}
	switch {
	case err == nil:
		return next.conn, next.err
	case errors.Is(err, syncshim.ErrClosed):
		return nil, o.port.opError("accept", net.ErrClosed)
	default:
		// Wrapping hides Temporary. A cancellation sticks, so a server that retried would never end.
		return nil, o.port.opError("accept", fmt.Errorf("%w", err))
	}
}

func (o *outlet) Pending() bool { return !o.closed.Load() && o.port.handOut.pending() }

func (o *outlet) Close() error {
	if o.closed.Swap(true) {
		return o.port.opError("close", net.ErrClosed)
	}
	o.hangUp.Close()
	return nil
}

func (o *outlet) Addr() net.Addr { return o.port.Addr() }
