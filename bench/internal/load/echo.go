// Package load sends requests to a server and checks every reply.
//
// It runs on one thread over a readiness poller. With a goroutine for each
// connection it would be slower than the servers, and measure itself.
package load

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// A Target is an echo server, and the shape of the load for it.
type Target struct {
	Address string
	Conns   int
	Size    int  // of a request in bytes; 8 to 64 KiB
	Churn   bool // replace each connection after one request
}

const (
	stampSize = 8
	maxSize   = 64 << 10 // a request is written whole before its reply is read, so it must fit the socket buffers

	// maxInFlight is in bytes. Beyond it connections take turns, or the kernel
	// would run short of socket memory and drop packets.
	maxInFlight = 16 << 20
)

var (
	errWrongReply = errors.New("the reply differs from the request")
	errStalled    = errors.New("the server has stopped replying")
)

// Echo is a set of connections to an echo server.
type Echo struct {
	sockets  *sockets
	churn    bool
	calls    []call        // by connection
	idle     []int         // connections with no call, longest idle first
	spare    [][]byte      // requests not in flight; never more than idle
	buf      []byte        // has room to notice a reply that is too long
	sent     uint64        // stamps each request, so that a stale or misrouted reply is wrong
	patience time.Duration // how long the server may stay silent
}

// A call is the request in flight on a connection.
type call struct {
	request []byte
	awaited []byte        // the tail of request that has yet to come back
	due     time.Duration // since the start of Pace
}

// DialEcho opens the connections, and makes one request on each.
func DialEcho(t Target) (*Echo, error) {
	e, err := dialEcho(t)
	if err != nil {
		return nil, err
	}
	if _, err := e.drive(0, t.Conns); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func dialEcho(t Target) (*Echo, error) {
	if t.Conns < 1 || t.Size < stampSize || t.Size > maxSize {
		return nil, fmt.Errorf("load: %+v needs a connection or more, and a size from %d to %d", t, stampSize, maxSize)
	}
	sockets, err := dial(t.Address, t.Conns)
	if err != nil {
		return nil, err
	}
	e := &Echo{
		sockets: sockets, churn: t.Churn, calls: make([]call, t.Conns),
		buf: make([]byte, maxSize+1), patience: 20 * time.Second,
	}
	for i := range t.Conns {
		e.idle = append(e.idle, i)
	}
	random := rand.NewChaCha8([32]byte{})
	for range min(t.Conns, maxInFlight/t.Size) {
		request := make([]byte, t.Size)
		_, _ = random.Read(request) // never fails
		e.spare = append(e.spare, request)
	}
	return e, nil
}

// Close closes the connections.
func (e *Echo) Close() { e.sockets.close() }

// Drive keeps one request in flight on each connection, up to 16 MiB in all,
// for d, then waits for the last replies. It returns the number of replies, all
// of them correct.
func (e *Echo) Drive(d time.Duration) (replies int, err error) { return e.drive(d, len(e.spare)) }

func (e *Echo) drive(d time.Duration, atLeast int) (replies int, err error) {
	end, sent, sending := time.Now().Add(d), 0, true
	refill := func() error {
		for ; (sending || sent < atLeast) && e.canSend(); sent++ {
			if err := e.send(0); err != nil {
				return err
			}
		}
		return nil
	}
	if err := refill(); err != nil {
		return 0, err
	}
	for replies < sent {
		sending = time.Now().Before(end)
		if err := e.collect(e.patience, func(*call) error { replies++; return refill() }); err != nil {
			return replies, err
		}
	}
	return replies, nil
}

func (e *Echo) canSend() bool { return len(e.spare) > 0 }

func (e *Echo) send(due time.Duration) error {
	i, request := e.idle[0], e.spare[len(e.spare)-1]
	e.idle, e.spare = e.idle[1:], e.spare[:len(e.spare)-1]
	e.sent++
	binary.LittleEndian.PutUint64(request, e.sent)
	e.calls[i] = call{request, request, due}
	return e.sockets.write(i, request)
}

// collect reads what has arrived, and calls done for each reply that is whole.
// Unless patience is 0, it first waits for something to arrive.
func (e *Echo) collect(patience time.Duration, done func(*call) error) error {
	ready, err := e.sockets.wait(patience)
	if err != nil {
		return err
	}
	for _, i := range ready {
		complete, err := e.receive(i)
		if complete && e.churn {
			err = e.sockets.redial(i)
		}
		if err != nil {
			return fmt.Errorf("connection %d: %w", i, err)
		}
		if !complete {
			continue
		}
		e.idle, e.spare = append(e.idle, i), append(e.spare, e.calls[i].request)
		if err := done(&e.calls[i]); err != nil {
			return err
		}
	}
	return nil
}

func (e *Echo) receive(i int) (complete bool, err error) {
	n, err := e.sockets.read(i, e.buf)
	if err != nil {
		return false, err
	}
	if n == 0 {
		return false, io.ErrUnexpectedEOF
	}
	c := &e.calls[i]
	rest, ok := bytes.CutPrefix(c.awaited, e.buf[:n])
	if !ok {
		return false, errWrongReply
	}
	c.awaited = rest
	return len(rest) == 0, nil
}
