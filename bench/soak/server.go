package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// listeners multiplies the ephemeral ports, since a port that is in use or in
// TIME_WAIT towards one listener is still free towards the others.
const listeners = 8

func (s *side) startServer() (stop func() error, err error) {
	stream := &server.Stream{Handler: s.handle}
	var serving greenlet.Group
	for range listeners {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		s.Addresses = append(s.Addresses, l.Addr().String())
		serving.Spawn(func() error { return stream.Serve(watchedListener{l, s, stream}) })
	}
	return func() error { return errors.Join(stream.Shutdown(s.Patience), serving.Join()) }, nil
}

// A watchedListener sees the errors that the server retries.
type watchedListener struct {
	net.Listener
	side   *side
	stream *server.Stream
}

func (l watchedListener) Accept() (conn net.Conn, err error) {
	starved, err := l.side.starved(func() (err error) {
		conn, err = l.Listener.Accept()
		return err
	})
	if !starved && !l.stream.Stopping() {
		l.side.fail(nil, err)
	}
	return conn, err
}

// handleError is the hub's error handler. The server tells it of a lack of
// descriptors, which Accept has already judged.
func (s *side) handleError(err error) {
	if !errors.Is(err, syscall.EMFILE) {
		s.fail(nil, err)
	}
}

func (s *side) handle(conn net.Conn) error {
	// The garbage collector would close a forgotten socket, and hide it from the baseline.
	greenlet.Current().Link(func(*greenlet.Greenlet) {
		if !errors.Is(conn.Close(), net.ErrClosed) {
			s.fail(nil, errors.New("leak: a connection outlived its handler"))
		}
	})
	s.watch(func(e *endpoint) error {
		e.conn, e.stage = s.wrap(conn.(socket)), "greeting"
		var id [8]byte
		if n, err := io.ReadFull(e.conn, id[:]); n == 0 && wasReset(err) {
			s.count(resetUngreeted)
			return nil
		} else if err != nil {
			return err
		}
		e.follow(binary.BigEndian.Uint64(id[:])) // a wrong number makes every later byte wrong
		return s.whileOpen(func() error {
			if err := e.send(1); err != nil {
				return err
			}
			e.greeted = true
			return e.play()
		})
	})
	return nil
}
