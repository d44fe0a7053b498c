// Package load sends requests to a server and checks every reply.
//
// It runs on one thread over a readiness poller. With a goroutine for each
// connection it would be slower than the servers, and measure itself.
package load

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/bench/internal/cert"
)

// A Target is a server, and the shape of the load for it.
type Target struct {
	Address string
	Conns   int
	HTTP    *Exchange // nil for an echo server
	HTTP2   bool      // speak HTTP/2, which needs TLS
	Size    int       // of an echo in bytes; 8 to 64 KiB
	Churn   bool      // replace each connection after one request
	TLS     cert.PEM  // the server's certificate, if it speaks TLS
}

var (
	errWrongReply = errors.New("the reply is wrong")
	errStalled    = errors.New("the server has stopped replying")
)

// A protocol makes requests, one at a time on each connection, and knows their replies.
type protocol interface {
	// capacity gives how many requests may be in flight. It is asked before the first.
	capacity() int
	// request returns connection i's next request, which is good until the next call.
	request(i int, stamp uint64) []byte
	// check takes the next part of connection i's reply.
	check(i int, data []byte) (complete bool, err error)
}

// Clients is a set of connections to a server.
type Clients struct {
	sockets      *sockets
	sessions     []*session // by connection; nil without TLS
	protocol     protocol
	churn        bool
	calls        []call        // by connection
	idle         []int         // connections with no call, longest idle first
	room         int           // for more calls; never more than idle
	buf          []byte        // has room to notice a reply that is too long
	sent         uint64        // stamps each request, so that a stale or misrouted reply is wrong
	replyTimeout time.Duration // how long the server may stay silent
}

// A call is the request in flight on a connection.
type call struct {
	active bool
	due    time.Duration // since the start of Pace
}

// Dial opens the connections, and makes one request on each.
func Dial(t Target) (*Clients, error) {
	c, err := connect(t)
	if err != nil {
		return nil, err
	}
	if _, err := c.drive(0, t.Conns); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func connect(t Target) (_ *Clients, err error) {
	churnsTLS := t.Churn && t.TLS != nil
	if t.Conns < 1 || churnsTLS {
		return nil, errors.New("load: a target needs a connection or more, and cannot have both churn and TLS")
	}
	c := &Clients{churn: t.Churn, calls: make([]call, t.Conns), buf: make([]byte, maxSize+1), replyTimeout: 20 * time.Second}
	switch {
	case t.HTTP == nil:
		c.protocol, err = newEcho(t)
	case t.HTTP2:
		c.protocol, err = newWeb2(t)
	default:
		c.protocol = newWeb(t)
	}
	if err != nil {
		return nil, err
	}
	c.room = c.protocol.capacity()
	for i := range t.Conns {
		c.idle = append(c.idle, i)
	}
	c.sockets, err = dial(t.Address, t.Conns)
	if err != nil {
		return nil, err
	}
	if t.TLS != nil {
		if err := c.shakeHands(t); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *Clients) shakeHands(t Target) error {
	config, err := t.TLS.Config()
	if err != nil {
		return err
	}
	if t.HTTP2 {
		config.NextProtos = []string{"h2"}
	}
	for i := range c.calls {
		s, err := newSession(c.sockets, i, config)
		if err != nil {
			return err
		}
		c.sessions = append(c.sessions, s)
	}
	return nil
}

// Close closes the connections.
func (c *Clients) Close() { c.sockets.close() }

// Drive keeps one request in flight on each connection, up to 16 MiB in all,
// for d, then waits for the last replies. It returns the number of replies, all
// of them correct.
func (c *Clients) Drive(d time.Duration) (replies int, err error) { return c.drive(d, c.room) }

func (c *Clients) drive(d time.Duration, atLeast int) (replies int, err error) {
	end := time.Now().Add(d)
	sent := 0
	sending := true
	refill := func() error {
		for c.canSend() {
			if !sending && sent >= atLeast {
				break
			}
			if err := c.send(0); err != nil {
				return err
			}
			sent++
		}
		return nil
	}
	onReply := func(*call) error {
		replies++
		return refill()
	}
	if err := refill(); err != nil {
		return 0, err
	}
	for replies < sent {
		sending = time.Now().Before(end)
		if err := c.collect(c.replyTimeout, onReply); err != nil {
			return replies, err
		}
	}
	return replies, nil
}

func (c *Clients) canSend() bool { return c.room > 0 }

func (c *Clients) send(due time.Duration) error {
	i := c.idle[0]
	c.idle = c.idle[1:]
	c.calls[i] = call{active: true, due: due}
	c.room--
	c.sent++
	request := c.protocol.request(i, c.sent)
	if c.sessions == nil {
		return c.sockets.write(i, request)
	}
	_, err := c.sessions[i].tls.Write(request)
	return err
}

// collect reads what has arrived, and calls done for each reply that is whole.
// Unless timeout is 0, it first waits for something to arrive.
func (c *Clients) collect(timeout time.Duration, done func(*call) error) error {
	ready, err := c.sockets.wait(timeout)
	if err != nil {
		return err
	}
	for _, i := range ready {
		complete, err := c.receive(i)
		if complete && c.churn {
			err = c.sockets.redial(i)
		}
		if err != nil {
			return fmt.Errorf("connection %d: %w", i, err)
		}
		if !complete {
			continue
		}
		c.idle = append(c.idle, i)
		c.calls[i].active = false
		c.room++
		if err := done(&c.calls[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Clients) receive(i int) (complete bool, err error) {
	n, err := c.sockets.read(i, c.buf)
	if err != nil {
		return false, err
	}
	if n == 0 {
		return false, io.ErrUnexpectedEOF
	}
	data := c.buf[:n]
	if c.sessions != nil {
		data, err = c.sessions[i].decrypt(data)
		if err != nil || len(data) == 0 {
			return false, err
		}
	}
	complete, err = c.protocol.check(i, data) // HTTP/2 has frames to send even between calls
	if complete && !c.calls[i].active {
		return false, errWrongReply
	}
	return complete, err
}
