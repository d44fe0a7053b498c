package portable

import (
	"net"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/transport"
)

// A sender is the writing half of a connection.
type sender struct {
	socket
	conn   net.Conn
	remote net.Addr

	sending  bool     // a goroutine is sending outgoing
	outgoing []byte   // its copy of the caller's data
	unsent   int      // how much of that it left
	failure  error    // and why; the next call to see this reports it
	after    []func() // what must not overtake it; run under the lock
}

func (s *sender) init(conn net.Conn) {
	s.conn, s.handle, s.setFetchLimit = conn, conn.(handle), conn.SetReadDeadline
	s.local, s.remote = conn.LocalAddr(), conn.RemoteAddr()
}

func (s *sender) RemoteAddr() net.Addr { return s.remote }

// send has write called with p, in pieces of at most limit bytes, and at least once. refuse, if not
// nil, runs under the lock and may end the call.
//
// A piece cannot be called back, so it counts as sent from the moment it is handed over.
func (s *sender) send(p []byte, limit int, write func([]byte) (int, error), refuse func() error) (n int, err error) {
	started := false
	interrupted := s.inTurn(transport.Write, "write", func() bool {
		allTaken := started && n == len(p)
		if refuse != nil && !allTaken {
			err = refuse()
		}
		switch {
		case err != nil:
			return true
		case s.sending:
			return false
		case s.failure != nil:
			if started {
				n -= s.unsent
			}
			err, s.failure = s.failure, nil
			return true
		case allTaken:
			return true
		}
		piece := p[n : n+min(len(p)-n, limit)]
		s.start(piece, write)
		n, started = n+len(piece), true
		return false
	})
	if interrupted != nil && (!started || n < len(p)) {
		return n, interrupted
	}
	return n, err
}

func (s *sender) start(piece []byte, write func([]byte) (int, error)) {
	s.sending, s.outgoing = true, append(s.outgoing[:0], piece...)
	native.Go(func() {
		n, err := write(s.outgoing)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sending, s.unsent, s.failure = false, len(s.outgoing)-max(n, 0), bare(err)
		for _, step := range s.after {
			step()
		}
		s.after = nil
		s.lines[transport.Write].wakeFirst()
	})
}
