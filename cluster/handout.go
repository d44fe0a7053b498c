package cluster

import (
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/syncshim"
)

// An acceptor accepts on a plain goroutine, so that no busy hub holds up the others. It hands over
// by rendezvous: no connection can be stranded in the queue of a hub that has stopped accepting.
type acceptor struct {
	offers *syncshim.Channel[offer]
}

// An offer is the outcome of one Accept. Errors are handed out too, so the servers' back-off paces
// the acceptor.
type offer struct {
	conn net.Conn
	err  error
}

func startAcceptor(l net.Listener) *acceptor {
	a := &acceptor{offers: syncshim.NewChannel[offer]()}
	native.Go(func() {
		for {
			conn, err := l.Accept()
			if a.offers.Put(offer{conn, err}) != nil {
				if err == nil {
					reset(conn)
				}
				return
			}
		}
	})
	return a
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
	err := sched.Current().BeginIO()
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

func (o *outlet) Close() error {
	if o.closed.Swap(true) {
		return o.port.opError("close", net.ErrClosed)
	}
	o.hangUp.Close()
	return nil
}

func (o *outlet) Addr() net.Addr { return o.port.Addr() }
