//go:build unix

package kernel

import (
	"errors"
	"net"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

type listener struct {
	*socket
	path    string // where a Unix listener is bound
	unlink  atomic.Bool
	closing atomic.Bool
}

func (l *listener) Accept() (transport.Stream, error) {
	var accepted int
	var peer transport.Addr
	err := receiveDescriptors(l.fd, "Accept", func(sysfd int) (err error) {
		for {
			accepted, peer, err = accept(sysfd)
			// A client that gave up in the queue is no fault of the listener's.
			if !errors.Is(err, unix.ECONNABORTED) {
				return err
			}
		}
	})
	if err != nil {
		return nil, l.result(acceptCall, err)
	}
	s := newSocket(accepted, l.protocol, l.ipv6)
	s.customised.Store(l.customised.Load())
	s.remote = peer.Net(l.protocol)
	// Some systems have no address for a connection that is already reset. Read will report the reset.
	if l.hasOneAddress() || s.learnLocalAddr() != nil {
		s.local = l.local
	}
	s.allowShortcut()
	return s, nil
}

// hasOneAddress reports whether l's address is that of all its connections, which saves
// each a system call and a copy. An option such as IP_TRANSPARENT would make it false.
func (l *listener) hasOneAddress() bool {
	addr, ok := l.local.(*net.TCPAddr)
	return ok && !addr.IP.IsUnspecified() && !l.customised.Load()
}

func (l *listener) SetUnlinkOnClose(unlink bool) { l.unlink.Store(unlink) }

// Close removes the path first and only once: afterwards it may be another listener's.
func (l *listener) Close() error {
	onDisk := l.path != "" && l.path[0] != '@' && l.path[0] != 0
	firstClose := !l.closing.Swap(true)
	if firstClose && onDisk && l.unlink.Load() {
		_ = unix.Unlink(l.path) // Someone else may have removed it.
	}
	return l.socket.Close()
}
