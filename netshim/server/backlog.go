package server

import (
	"errors"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/core"
)

const (
	// A shutdown takes at most this much from a socket: more than a system queues, so that only
	// newcomers are left, and yet a bound on a flood of them.
	maxQueued      = 1 << 16
	maxQueuedBytes = 64 << 20

	// quietTime is how long a socket that has no Pending method must be silent to count as empty.
	quietTime = 50 * time.Millisecond
)

// A pender can say whether clients or datagrams wait in it, as netshim's and cluster's sockets can.
type pender interface{ Pending() bool }

// drain serves held, and what waits in the socket. It empties and stops the socket first and waits
// for room afterwards, or newcomers would refill the backlog as fast as handlers end.
func (s *service) drain(sh *shift, in intake, limit int, grace time.Duration, held []*worker) (err error) {
	defer func() {
		for _, w := range held {
			w.hangUp()
		}
		s.update(func() { s.unserved += len(held) })
	}()
	startHeld := func() error {
		for ; len(held) > 0; held = held[1:] {
			if err := s.start(held[0], limit); err != nil {
				return err
			}
		}
		return nil
	}

	socket, exact := in.socket.(pender)
	patience, lastCall := quietTime, core.CurrentHub().Now().Add(min(settleTime, grace/2))
	if !exact {
		patience = min(quietTime, grace/4)
	}
	var retry backoff
	failing := false
	for count, bytes := 0, 0; err == nil && count < maxQueued && bytes < maxQueuedBytes; {
		if exact && !socket.Pending() || !exact && !failing && !core.CurrentHub().Now().Before(lastCall) {
			break
		}
		var w *worker
		var expired bool
		expired, err = core.Timeout(patience, false, func() (err error) {
			w, err = in.next()
			return err
		})
		switch failing = err != nil && !expired && mayPass(err); {
		case err == nil:
			retry.reset()
			w.shift, held = sh, append(held, w)
			count, bytes = count+1, bytes+w.bytes
		case expired:
			// If Pending spoke of a client, whoever shares the socket has taken it.
			err, lastCall = nil, time.Time{}
		case failing && len(held) > 0:
			err = startHeld() // they may hold the descriptors that are lacking
		case failing:
			err = retry.after(err)
		}
	}
	if err != nil && (exact && socket.Pending() || !exact && failing) {
		s.update(func() { s.backlogLost = true })
	}
	in.stopped()
	if errors.Is(err, net.ErrClosed) {
		err = nil
	}
	if cut := startHeld(); err == nil {
		err = cut
	}
	return err
}

// A drainingListener lets net/http accept the backlog at a shutdown. Only net/http's accepting
// goroutine calls Accept, in a scope that the shutdown cancels.
type drainingListener struct {
	net.Listener
	backlog pender
	taken   int // since the shutdown began
}

func (l *drainingListener) Accept() (conn net.Conn, err error) {
	t := core.Current()
	if t.Cancelled() == nil {
		if conn, err = l.Listener.Accept(); err == nil || t.Cancelled() == nil {
			return conn, err
		}
	}
	for l.taken < maxQueued && l.backlog.Pending() {
		expired, err := core.Timeout(quietTime, true, func() (err error) {
			conn, err = l.Listener.Accept()
			return err
		})
		if err == nil || !expired {
			l.taken++
			return conn, err
		}
	}
	return nil, net.ErrClosed
}
