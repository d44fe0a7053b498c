package h1

import (
	"errors"
	"io"
	"net"
	"time"
)

const (
	// lingerTime is how long a closing connection waits for bytes that the client does not owe.
	lingerTime = 500 * time.Millisecond
	// floodTime is how long the server goes on discarding once it has discarded MostDiscarded.
	floodTime = 30 * time.Second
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
	end := after(c.hub.Now(), c.Server.Config.ReadTimeout)
	buf := make([]byte, readSize)
	for total := int64(0); ; {
		now := c.hub.Now()
		if total > MostDiscarded {
			end = earlier(end, now.Add(floodTime))
		}
		c.beginIdle(now, earlier(end, after(now, silence)))
		n, err := r.Read(buf)
		if stopping := c.endIdle(); stopping {
			end = c.limitReads(time.Time{}) // a shutdown allows that one wait, however the client spaces its bytes
		}
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		total += int64(n)
	}
}
