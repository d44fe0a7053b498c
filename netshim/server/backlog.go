package server

import (
	"errors"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// A shutdown takes at most this much from a socket. That is more than a system queues, so only
	// clients that came later are left, and a flood of them cannot keep the shutdown going.
	maxBacklog      = 1 << 16
	maxBacklogBytes = 64 << 20

	// quietTime is how long a socket that has no Pending method must be silent to count as empty.
	quietTime = 50 * time.Millisecond

	// settleTime is how long a shutdown waits for clients and requests that may be on their way.
	settleTime = 500 * time.Millisecond
)

// A pendingReporter can say whether clients or datagrams wait in it, as netshim's and cluster's sockets can.
type pendingReporter interface{ Pending() bool }

// A backlog is what waits in a socket when a shutdown begins.
type backlog struct {
	socket  pendingReporter // It is nil if the socket cannot be asked. Then the other fields decide.
	giveUp  time.Time       // From then on, the socket counts as empty.
	failing bool            // The last try failed for a reason that may pass.
}

// mayHaveMore reports whether it is worth taking from the socket again.
func (b *backlog) mayHaveMore() bool {
	if b.socket != nil {
		return b.socket.Pending()
	}
	return b.failing || core.CurrentHub().Now().Before(b.giveUp)
}

// hasLost reports whether clients are still in the socket, after a try that failed.
func (b *backlog) hasLost() bool {
	if b.socket != nil {
		return b.socket.Pending()
	}
	return b.failing
}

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

	waiting := backlog{giveUp: core.CurrentHub().Now().Add(l.settle())}
	waiting.socket, _ = src.socket.(pendingReporter)
	quiet := quietTime
	if waiting.socket == nil {
		quiet = min(quietTime, l.grace/4)
	}
	var retry backoff
	var count, bytes int
	for err == nil {
		tookEnough := count >= maxBacklog || bytes >= maxBacklogBytes
		if tookEnough || !waiting.mayHaveMore() {
			break
		}
		var j *job
		var expired bool
		expired, err = core.Timeout(quiet, false, func() (err error) {
			j, err = src.next()
			return err
		})
		waiting.failing = err != nil && !expired && mayPass(err)
		switch {
		case err == nil:
			retry.reset()
			held = append(held, j)
			count++
			bytes += j.bytes
		case expired:
			// If Pending spoke of a client, whoever shares the socket has taken it.
			err = nil
			waiting.giveUp = time.Time{}
		case waiting.failing && len(held) > 0:
			err = startHeld() // They may hold the descriptors that are lacking.
		case waiting.failing:
			err = retry.after(err)
		}
	}
	if err != nil && waiting.hasLost() {
		l.update(func() { l.backlogLost = true })
	}
	src.stopped()
	if errors.Is(err, net.ErrClosed) {
		err = nil
	}
	startErr := startHeld()
	if err != nil {
		return err
	}
	return startErr
}
