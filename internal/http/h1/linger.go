package h1

import (
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// lingerTime is how long a closing connection waits for bytes that the client does not owe.
	lingerTime = 500 * time.Millisecond
	// longDiscardTime is how long the server goes on discarding once it has discarded MostDiscarded.
	longDiscardTime = 30 * time.Second
)

// CloseWrite ends conn's sending side, if conn can do that.
func CloseWrite(conn net.Conn) error {
	half, ok := conn.(interface{ CloseWrite() error })
	if !ok {
		return errors.ErrUnsupported
	}
	return half.CloseWrite()
}

// discard takes in what the client still sends after its response, and reports whether r has ended.
// Closing on unread data resets the connection, which can destroy the response, and many clients
// read none until they have sent everything. Each wait lasts at most silence, if that is positive.
func (c *Conn) discard(r io.Reader, silence time.Duration) (ended bool) {
	end := after(c.host.Now(), c.Server.Config.ReadTimeout)
	buf := make([]byte, readSize)
	for total := int64(0); ; {
		now := c.host.Now()
		if total > MostDiscarded {
			end = earlier(end, now.Add(longDiscardTime))
		}
		c.beginIdle(earlier(end, after(now, silence)))
		n, err := r.Read(buf)
		if stopping := c.endIdle(); stopping {
			// A shutdown allows only that one wait, however the client spaces its bytes.
			end = c.limitReads(time.Time{})
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		total += int64(n)
	}
}

// linger lets the client finish sending before the connection closes. needsEOF says that only the
// close can tell the client that the response is over.
func (w *response) linger(needsEOF bool) {
	c, b := w.c, &w.body
	if b.ended.Load() && c.in.Buffered() == 0 {
		return
	}
	silence := c.Server.Progress
	waitsForClose := CloseWrite(c.Conn) != nil && needsEOF
	overdue := b.stalled && errors.Is(c.readErr, os.ErrDeadlineExceeded)
	expectsNothing := b.ended.Load() || waitsForClose || overdue
	if expectsNothing {
		silence = lingerTime
	}
	c.discard(c.in, silence)
}
