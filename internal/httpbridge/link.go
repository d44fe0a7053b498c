package httpbridge

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/http1"
	"github.com/greenhub/greenhub/internal/native"
)

// A link is an HTTP/2 connection as net/http writes to it. It cuts off a client that takes nothing,
// and tells the streams how long it has waited, which is no fault of theirs. A nil link stands for
// a connection that cannot be watched.
type link struct {
	net.Conn // an interface, which hides ConnectionState
	limit    http1.WriteLimit
	hub      *core.Hub    // for its clock
	lifted   atomic.Int64 // streams whose handlers have set a deadline in place of the limit

	mu      native.Mutex
	since   time.Time     // when the Write under way began; zero if there is none
	past    time.Duration // spent in earlier ones
	expired error         // set once the limit is reached
}

type linkKey struct{}

// SetWriteDeadline ignores net/http's own limit on progress, which limit replaces.
func (l *link) SetWriteDeadline(time.Time) error { return nil }

func (l *link) Write(p []byte) (sent int, err error) {
	l.mu.Lock()
	l.since = l.hub.Now()
	l.mu.Unlock()
	err = l.limit.Send(func(deadline time.Time) (bool, error) {
		_ = l.Conn.SetWriteDeadline(deadline) // if it is closed, the write fails anyway
		n, err := l.Conn.Write(p[sent:])
		sent += n
		return n > 0 || l.lifted.Load() > 0, err
	})
	expired := errors.Is(err, os.ErrDeadlineExceeded)
	l.mu.Lock()
	l.past += l.hub.Now().Sub(l.since)
	l.since = time.Time{}
	if expired {
		l.expired = err
	}
	l.mu.Unlock()
	if expired {
		http1.Reset(l.Conn) // an orderly close would wait for the client again
	}
	return sent, err
}

// waited returns the time spent in Write so far.
func (l *link) waited() time.Duration {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.since.IsZero() {
		return l.past
	}
	return l.past + l.hub.Now().Sub(l.since)
}

// lift changes the count of streams that the limit must spare.
func (l *link) lift(streams int64) {
	if l != nil {
		l.lifted.Add(streams)
	}
}

// explain replaces the error of a stream's write with the timeout that caused it, if one did.
func (l *link) explain(err error) error {
	if l == nil || err == nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expired != nil {
		return l.expired
	}
	return err
}
