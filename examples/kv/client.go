package main

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// maxUnsent is how many bytes of replies a pipeline gathers before a write.
const maxUnsent = 32 << 10

// A client is one connection, served by one greenlet.
type client struct {
	conn net.Conn
	db   *store
	out  replies
}

func newClient(conn net.Conn, db *store) *client { return &client{conn: conn, db: db} }

// serve answers requests until the connection ends. How it ends is the
// client's affair, so there is nothing to report.
func (c *client) serve() {
	requests := newRequestReader(c)
	for {
		args, err := requests.next()
		if err != nil {
			if bad, ok := errors.AsType[protocolError](err); ok {
				c.reject(bad)
			}
			return
		}
		if err := c.execute(args); err != nil {
			refused, ok := errors.AsType[refusal](err)
			if !ok {
				return
			}
			c.out.failure(string(refused))
		}
		if len(c.out) >= maxUnsent && c.flush() != nil {
			return
		}
	}
}

// Read feeds the parser, which calls it only when it has run out of input.
// Sending the replies just then answers a whole pipeline with one write, and
// never keeps a reply waiting behind half a request.
func (c *client) Read(p []byte) (int, error) {
	if err := c.flush(); err != nil {
		return 0, err
	}
	return c.conn.Read(p)
}

func (c *client) flush() error {
	if len(c.out) == 0 {
		return nil
	}
	_, err := c.conn.Write(c.out)
	c.out = c.out[:0]
	if cap(c.out) > 2*maxUnsent {
		c.out = nil // an idle client does not keep its largest reply
	}
	return err
}

// reject sends a last error, then discards input for a while: closing
// with input unread resets the connection, which can destroy the reply.
func (c *client) reject(reason protocolError) {
	c.out.failure("ERR " + reason.Error())
	_ = greenlet.Timeout(5*time.Second, func() error { // whatever fails, closing comes next
		if err := c.flush(); err != nil {
			return err
		}
		if conn, ok := c.conn.(interface{ CloseWrite() error }); ok {
			_ = conn.CloseWrite()
		}
		_, err := io.Copy(io.Discard, c.conn)
		return err
	})
}
