package load

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
)

// A session is TLS over one of the sockets. After its handshake it never reads
// the socket, and so never waits: it is given what has arrived.
type session struct {
	net.Conn // nil: crypto/tls calls only Read and Write

	tls     *tls.Conn
	sockets *sockets
	index   int
	open    bool   // the handshake is over
	arrived []byte // what has arrived that tls has not yet taken
	plain   []byte
}

func newSession(sockets *sockets, index int, config *tls.Config) (*session, error) {
	s := &session{sockets: sockets, index: index, plain: make([]byte, 0, 4<<10)}
	s.tls = tls.Client(s, config)
	err := s.tls.Handshake()
	s.open = true
	return s, err
}

func (s *session) Write(p []byte) (int, error) {
	if err := s.sockets.write(s.index, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *session) Read(p []byte) (int, error) {
	if !s.open {
		return s.sockets.await(s.index, p)
	}
	if len(s.arrived) == 0 {
		return 0, os.ErrDeadlineExceeded // the kind of error that crypto/tls recovers from
	}
	n := copy(p, s.arrived)
	s.arrived = s.arrived[n:]
	return n, nil
}

// decrypt returns the text of the records that data completes, which is good until the next call.
func (s *session) decrypt(data []byte) ([]byte, error) {
	s.arrived = data
	s.plain = s.plain[:0]
	for len(s.plain) < cap(s.plain) {
		n, err := s.tls.Read(s.plain[len(s.plain):cap(s.plain)])
		s.plain = s.plain[:len(s.plain)+n]
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return s.plain, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("load: a reply over TLS must be under 4 KiB")
}
