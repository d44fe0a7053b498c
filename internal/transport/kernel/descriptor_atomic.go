//go:build linux || freebsd

package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// These systems set a descriptor's flags as they make it, so no child can inherit one.

const (
	acceptCall      = "accept4"
	descriptorFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
)

func newDescriptor(family, kind int) (int, error) {
	return unix.Socket(family, kind|descriptorFlags, 0)
}

func newDescriptorPair(kind int) ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, kind|descriptorFlags, 0)
}

func receiveDescriptors(fd *pollfd.FD, reason string, call func(sysfd int) error) error {
	return fd.Do(pollfd.Read, reason, call)
}

func receiveMessage(sysfd int, p, control []byte) (n, controlN, flags int, from unix.Sockaddr, err error) {
	n, controlN, flags, from, err = unix.Recvmsg(sysfd, p, control, unix.MSG_CMSG_CLOEXEC)
	return n, controlN, flags &^ unix.MSG_CMSG_CLOEXEC, from, err
}
