package server

import (
	"errors"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// A shutdown takes at most this much from a socket: more than a system queues, so that only
	// newcomers are left, and yet a bound on a flood of them.
	maxBacklog      = 1 << 16
	maxBacklogBytes = 64 << 20

	// quietTime is how long a socket that has no Pending method must be silent to count as empty.
	quietTime = 50 * time.Millisecond

	// settleTime is how long a shutdown waits for clients and requests that may be on their way.
	settleTime = 500 * time.Millisecond
)

// A pender can say whether clients or datagrams wait in it, as netshim's and cluster's sockets can.
type pender interface{ Pending() bool }

// drain serves held, and what waits in the socket. It empties and stops the socket first and waits
// for room afterwards, or newcomers would refill the backlog as fast as handlers end.
func (l *loop) drain(src source, held []*job) (err error) {
	defer func() {
		releaseAll(held)
		l.update(func() { l.unserved = len(held) })
	}()
	startHeld := func() error {
		for ; len(held) > 0; held = held[1:] {
			if err := l.start(held[0]); err != nil {
				return err
			}
		}
		return nil
	}

	socket, exact := src.socket.(pender)
	quiet, lastCall := quietTime, core.CurrentHub().Now().Add(l.settle())
	if !exact {
		quiet = min(quietTime, l.grace/4)
	}
	var retry backoff
	failing := false
	for count, bytes := 0, 0; err == nil && count < maxBacklog && bytes < maxBacklogBytes; {
		if exact && !socket.Pending() || !exact && !failing && !core.CurrentHub().Now().Before(lastCall) {
			break
		}
		var j *job
		var expired bool
		expired, err = core.Timeout(quiet, false, func() (err error) {
			j, err = src.next()
			return err
		})
		failing = err != nil && !expired && mayPass(err)
		switch {
		case err == nil:
			retry.reset()
			held = append(held, j)
			count, bytes = count+1, bytes+j.bytes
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
		l.update(func() { l.backlogLost = true })
	}
	src.stopped()
	if errors.Is(err, net.ErrClosed) {
		err = nil
	}
	if cut := startHeld(); err == nil {
		err = cut
	}
	return err
}
