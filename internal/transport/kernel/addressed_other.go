//go:build unix && !linux

package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

func localAddr(sysfd int) (transport.Addr, error) {
	name, err := unix.Getsockname(sysfd)
	return fromSockaddr(name), err
}

func peerAddr(sysfd int) (transport.Addr, error) {
	name, err := unix.Getpeername(sysfd)
	return fromSockaddr(name), err
}

func receiveFrom(sysfd int, p []byte) (int, transport.Addr, error) {
	n, from, err := unix.Recvfrom(sysfd, p, 0)
	return n, fromSockaddr(from), err
}

func sendTo(sysfd int, p []byte, to transport.Addr) error {
	return unix.Sendto(sysfd, p, 0, toSockaddr(to))
}
