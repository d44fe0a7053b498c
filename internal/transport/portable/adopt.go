package portable

import (
	"net"
	"os"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport"
)

// AdoptListener implements transport.Machine.
func (Network) AdoptListener(source syscall.Conn) (transport.Listener, transport.Protocol, error) {
	l, err := duplicate(source, net.FileListener)
	if err != nil {
		return nil, 0, err
	}
	protocol, _ := transport.ParseProtocol(l.Addr().Network()) // TCP and Unix are all that listens
	return newListener(l, protocol, true), protocol, nil
}

// AdoptConn implements transport.Machine.
func (Network) AdoptConn(source syscall.Conn) (transport.Stream, transport.Protocol, error) {
	conn, err := duplicate(source, net.FileConn)
	if err != nil {
		return nil, 0, err
	}
	protocol, known := transport.ParseProtocol(conn.LocalAddr().Network())
	if !known {
		_ = conn.Close()
		return nil, 0, unsupported("raw IP")
	}
	return wrap(conn, protocol, true), protocol, nil
}

func duplicate[S any](source syscall.Conn, open func(*os.File) (S, error)) (S, error) {
	return instantly(func() (twin S, err error) {
		f, isFile := source.(*os.File)
		if !isFile {
			f, err = source.(handle).File()
			if err != nil {
				return twin, err
			}
			defer f.Close()
		} else if f == nil {
			return twin, os.ErrInvalid
		}
		return open(f)
	})
}
