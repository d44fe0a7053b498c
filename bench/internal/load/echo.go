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
	Size    int // of a request in bytes; 8 to 64 KiB
}

const (
	stampSize = 8
	maxSize   = 64 << 10 // a request is written whole before its reply is read, so it must fit the socket buffers
)

var (
	errWrongReply = errors.New("the reply differs from the request")
	errStalled    = errors.New("the server has stopped replying")
)

// Echo is a set of connections to an echo server.
type Echo struct {
	sockets  *sockets
	calls    []call        // by connection
	sent     uint64        // stamps each request, so that a stale or misrouted reply is wrong
	patience time.Duration // how long the server may stay silent
}

// A call is the request in flight on a connection.
type call struct {
	request []byte
	awaited []byte // the tail of request that has yet to come back
}

// DialEcho opens the connections.
func DialEcho(t Target) (*Echo, error) {
	if t.Conns < 1 || t.Size < stampSize || t.Size > maxSize {
		return nil, fmt.Errorf("load: %+v needs a connection or more, and a size from %d to %d", t, stampSize, maxSize)
	}
	sockets, err := dial(t.Address, t.Conns)
	if err != nil {
		return nil, err
	}
	e := &Echo{sockets: sockets, calls: make([]call, t.Conns), patience: 20 * time.Second}
	random := rand.NewChaCha8([32]byte{})
	for i := range e.calls {
		e.calls[i].request = make([]byte, t.Size)
		_, _ = random.Read(e.calls[i].request) // never fails
	}
	return e, nil
}

// Close closes the connections.
func (e *Echo) Close() { e.sockets.close() }

// Drive keeps one request in flight on each connection for d, then waits for
// the last replies. It returns the number of replies, all of them correct.
func (e *Echo) Drive(d time.Duration) (replies int, err error) {
	end := time.Now().Add(d)
	for i := range e.calls {
		if err := e.send(i); err != nil {
			return replies, err
		}
	}
	buf := make([]byte, maxSize+1) // room to notice a reply that is too long
	for inFlight := len(e.calls); inFlight > 0; {
		ready, err := e.sockets.wait(e.patience)
		if err != nil {
			return replies, err
		}
		sending := time.Now().Before(end)
		for _, i := range ready {
			complete, err := e.receive(i, buf)
			if err != nil {
				return replies, fmt.Errorf("connection %d: %w", i, err)
			}
			if !complete {
				continue
			}
			replies++
			if !sending {
				inFlight--
			} else if err := e.send(i); err != nil {
				return replies, err
			}
		}
	}
	return replies, nil
}

func (e *Echo) send(i int) error {
	c := &e.calls[i]
	e.sent++
	binary.LittleEndian.PutUint64(c.request, e.sent)
	c.awaited = c.request
	return e.sockets.write(i, c.request)
}

func (e *Echo) receive(i int, buf []byte) (complete bool, err error) {
	n, err := e.sockets.read(i, buf)
	if err != nil {
		return false, err
	}
	if n == 0 {
		return false, io.ErrUnexpectedEOF
	}
	c := &e.calls[i]
	rest, ok := bytes.CutPrefix(c.awaited, buf[:n])
	if !ok {
		return false, errWrongReply
	}
	c.awaited = rest
	return len(rest) == 0, nil
}
