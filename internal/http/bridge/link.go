package bridge

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A link is an HTTP/2 connection as net/http writes to it. It cuts off a client that takes nothing,
// and tells the streams how long it has waited, which is no fault of theirs. A nil link stands for
// a connection that cannot be watched.
type link struct {
	net.Conn // an interface, which hides ConnectionState
	limit    h1.WriteLimit
	hub      *core.Hub // for its clock

	// Owned by the writer.
	frames     frames
	halfClosed bool

	mu      native.Mutex
	idle    bool                     // no stream is open
	lifted  map[*direction]time.Time // the deadlines that handlers have set in place of the limit; zero for none
	since   time.Time                // when the Write under way began; zero if there is none
	past    time.Duration            // spent in earlier ones
	expired error                    // set once the limit is reached
}

type linkKey struct{}

// SetWriteDeadline ignores net/http's own limit on progress, which limit replaces.
func (l *link) SetWriteDeadline(time.Time) error { return nil }

// Write ends the sending side after a GOAWAY that finds no stream open. net/http would wait a second
// for the client to close, which many do only at the end of the data. A full close could reset the
// connection, and so destroy a response that the client has yet to read.
func (l *link) Write(p []byte) (int, error) {
	if l.halfClosed {
		return len(p), nil // it can only be an acknowledgement, and a failure would bring that full close
	}
	idle := l.atRest()
	n, err := l.send(p)
	goAway := l.frames.follow(p[:n])
	if goAway && idle && err == nil {
		l.halfClosed = h1.CloseWrite(l.Conn) == nil
	}
	return n, err
}

func (l *link) setIdle(idle bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = idle
}

// atRest reports whether no stream is open and nothing is being sent.
func (l *link) atRest() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.idle && l.since.IsZero()
}

// send writes p, for as long as the client keeps taking it.
func (l *link) send(p []byte) (sent int, err error) {
	l.mu.Lock()
	l.since = l.hub.Now()
	l.mu.Unlock()
	err = l.limit.Send(func(deadline time.Time) (bool, error) {
		_ = l.Conn.SetWriteDeadline(deadline) // if it is closed, the write fails anyway
		began := core.Current().Now()
		n, err := l.Conn.Write(p[sent:])
		sent += n
		if n > 0 {
			return true, err
		}
		extended := err != nil && l.neededAfter(began.Add(l.limit.Limit()))
		return extended, err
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
		h1.Reset(l.Conn) // an orderly close would wait for the client again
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

// lift keeps the limit from ending the connection before deadline, or at all if that is zero.
func (l *link) lift(stream *direction, deadline time.Time) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lifted == nil {
		l.lifted = map[*direction]time.Time{}
	}
	l.lifted[stream] = deadline
}

// restore undoes lift, if there has been one.
func (l *link) restore(stream *direction) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.lifted, stream)
}

// neededAfter reports whether a handler has asked to wait for the client beyond t. net/http cannot
// end a stream while its connection is stuck, so it is the limit that must enforce such a deadline.
func (l *link) neededAfter(t time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, deadline := range l.lifted {
		if deadline.IsZero() || deadline.After(t) {
			return true
		}
	}
	return false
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
