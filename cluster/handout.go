package cluster

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/netshim"
)

// An acceptor accepts on a plain goroutine, so that no busy hub holds up the others. It hands over
// by rendezvous: no connection can be stranded in the queue of a hub that has stopped accepting.
type acceptor struct {
	socket socket

	mu     native.Mutex
	takers wait.Queue[offer]    // Calls of Accept wait here. It is empty while an offer is held.
	askers wait.Queue[bool]     // Calls of Pending wait here.
	held   *offer               // It waits for a hub to take it.
	taken  wait.Queue[struct{}] // The acceptor's goroutine waits here meanwhile.
	closed bool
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
	to   *outlet // The outlet whose Accept waits for it.
}

func startAcceptor(l net.Listener) *acceptor {
	a := &acceptor{socket: l.(socket)}
	native.Go(a.run)
	return a
}

func (a *acceptor) run() {
	for {
		conn, err := a.socket.Accept()
		if !a.offer(conn, err) {
			return
		}
	}
}

// offer waits until a hub has taken the outcome of an Accept, and reports whether to go on.
func (a *acceptor) offer(conn net.Conn, err error) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = a.socket.SetDeadline(time.Time{}) // This fails only once the socket is closed.
		a.askers.ServeAll(a.socket.Pending())
		return true
	}
	a.askers.ServeAll(true)
	if p := a.takers.ServeNext(); p != nil {
		p.Value = offer{conn: conn, err: err}
		return true
	}
	a.held = &offer{conn: conn, err: err}
	_ = a.taken.Until(&a.mu, "a hub to accept", core.Outside, func() bool { return a.held == nil || a.closed })
	if a.held != nil && err == nil {
		reset(conn)
	}
	return !a.closed
}

func (a *acceptor) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	a.askers.ServeAll(false)
	a.taken.WakeFirst()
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
	closed bool // guarded by the acceptor's lock
}

func (o *outlet) Accept() (net.Conn, error) {
	a := o.port.handOut
	err := core.Current().BeginIO()
	a.mu.Lock()
	defer a.mu.Unlock()
	var next offer
	switch {
	case o.closed || a.closed:
		return nil, o.port.opError("accept", net.ErrClosed)
	case err != nil:
	case a.held != nil:
		next = *a.held
		a.held = nil
		a.taken.WakeFirst()
	default:
		next, err = a.takers.Wait(&a.mu, "Accept", core.Outside, offer{to: o})
	}
	if err != nil {
		// Wrapping hides Temporary. A cancellation sticks, so a server that retried would never end.
		return nil, o.port.opError("accept", fmt.Errorf("%w", err))
	}
	return next.conn, next.err
}

// Pending reports whether a client waits for a hub. Only the acceptor's goroutine can tell, since
// its Accept may be about to return one, so a deadline interrupts it.
func (o *outlet) Pending() bool {
	a := o.port.handOut
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case o.closed || a.closed:
		return false
	case a.held != nil:
		return true
	case core.Current().InCallback(): // A callback cannot wait for the acceptor's answer.
		return false
	}
	_ = a.socket.SetDeadline(time.Unix(1, 0)) // This fails only once the socket is closed, which ends Accept too.
	found, _ := a.askers.Wait(&a.mu, "Pending", core.Outside|core.Shielded, false)
	return found
}

func (o *outlet) Close() error {
	a := o.port.handOut
	a.mu.Lock()
	defer a.mu.Unlock()
	if o.closed {
		return o.port.opError("close", net.ErrClosed)
	}
	o.closed = true
	for _, p := range slices.Collect(a.takers.All()) {
		if p.Value.to == o && a.takers.Serve(p) {
			p.Value.err = o.port.opError("accept", net.ErrClosed)
		}
	}
	return nil
}

func (o *outlet) Addr() net.Addr { return o.port.Addr() }
