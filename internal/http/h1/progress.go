package h1

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// triesPerLimit is how often a waiting write is tried again within its limit.
const triesPerLimit = 60

// A WriteLimit ends a write once the client has taken nothing for a time, in any version of HTTP.
//
// One deadline cannot do that. A write that times out does not say when its last byte was taken,
// and a kernel wakes a writer only when much of its buffer is free, which takes a slow client minutes.
type WriteLimit struct {
	limit time.Duration // If it is not positive, there is no limit.
	step  time.Duration // The length of the next try.
}

// NewWriteLimit returns the limit for conn. A connection that is not netshim's may hide a tls.Conn,
// which never recovers from a timeout. So there each try lasts the whole limit, until one has timed out.
func NewWriteLimit(conn net.Conn, limit time.Duration) WriteLimit {
	l := WriteLimit{limit: limit, step: limit}
	if transport.StreamOf(conn) != nil {
		l.shortenStep()
	}
	return l
}

// Limit returns how long a client may take nothing.
func (l *WriteLimit) Limit() time.Duration { return l.limit }

func (l *WriteLimit) shortenStep() { l.step = max(l.limit/triesPerLimit, time.Millisecond) }

// Send repeats try while it fails at the deadline that it is given, and the limit is not reached.
// try reports whether the client took anything. One caller at a time may send.
func (l *WriteLimit) Send(try func(deadline time.Time) (progressed bool, err error)) error {
	if l.limit <= 0 {
		_, err := try(time.Time{})
		return err
	}
	t := core.Current()
	now := t.Now()
	for lastProgress := now; ; l.shortenStep() {
		deadline := now.Add(l.step)
		progressed, err := try(deadline)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		now = t.Now()
		switch {
		case now.Before(deadline): // The caller's own deadline has passed.
			return err
		case progressed:
			lastProgress = now
		case deadline.Sub(lastProgress) >= l.limit: // Measuring to now would blame the client for a busy hub.
			return err
		}
	}
}
