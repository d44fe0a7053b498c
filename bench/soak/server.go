package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// listeners multiplies the ephemeral ports, since a port that is in use or in
// TIME_WAIT towards one listener is still free towards the others.
const listeners = 8

func (s *side) startServer(handler http.Handler) (stop func() error, err error) {
	servers := [protocols]interface {
		Serve(net.Listener) error
		Shutdown(grace time.Duration) error
	}{
		overTCP:   &server.Stream{Handler: s.handle},
		overTLS:   &server.Stream{Handler: s.handle, TLSConfig: s.tls, HandshakeTimeout: time.Hour},
		overHTTP:  &server.HTTP{Handler: handler, Configure: configureHTTP},
		overHTTPS: &server.HTTP{Handler: handler, Configure: configureHTTP, TLSConfig: s.tls},
	}
	var serving greenlet.Group
	for n := range uint64(listeners) {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		s.Addresses = append(s.Addresses, l.Addr().String())
		chosen := servers[s.protocol(n)]
		if stream, ok := chosen.(*server.Stream); ok {
			l = watchedListener{l, s, stream}
		}
		serving.Spawn(func() error { return chosen.Serve(l) })
	}
	return func() (err error) {
		for _, p := range s.Protocols {
			err = errors.Join(err, servers[p].Shutdown(s.HangLimit))
		}
		return errors.Join(err, serving.Join())
	}, nil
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
// descriptors, which Accept has already judged, and of the handshakes of false
// starts. A client sees any other handshake that fails.
func (s *side) handleError(err error) {
	if !errors.Is(err, syscall.EMFILE) && !peerLeft(err) {
		s.fail(nil, err)
	}
}

func (s *side) handle(conn net.Conn) error {
	raw, ok := conn.(socket)
	own := raw
	if !ok {
		raw = conn.(*netshim.TLSConn).NetConn().(socket)
		own = secure(conn.(*netshim.TLSConn))
	}
	// The garbage collector would close a forgotten socket, and hide it from the baseline.
	greenlet.Current().Link(func(*greenlet.Greenlet) {
		if !errors.Is(raw.Close(), net.ErrClosed) {
			s.fail(nil, errors.New("leak: a connection outlived its handler"))
		}
	})
	s.watch(func(e *endpoint) error {
		e.conn = s.wrap(own)
		e.stage = "greeting"
		var id [8]byte
		n, err := io.ReadFull(e.conn, id[:])
		if n == 0 && wasReset(err) {
			s.count(resetUngreeted)
			return nil
		}
		if err != nil {
			return err
		}
		e.follow(binary.BigEndian.Uint64(id[:])) // a wrong number makes every later byte wrong
		if e.script.solo {
			if err := netshim.BatchWrites(raw, true); err != nil {
				return err
			}
		}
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
