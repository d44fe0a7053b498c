//go:build unix && !linux && !freebsd

package kernel

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// Here a descriptor is made first and marked close-on-exec afterwards, so forks are held off in
// between. None of the calls made under the lock can sleep.

const acceptCall = "accept"

func newDescriptor(family, kind int) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return withFlags(func() (int, error) { return unix.Socket(family, kind, 0) })
}

func newDescriptorPair(kind int) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	if err != nil {
		return pair, err
	}
	for _, sysfd := range pair {
		unix.CloseOnExec(sysfd)
		if err := unix.SetNonblock(sysfd, true); err != nil {
			_ = unix.Close(pair[0])
			_ = unix.Close(pair[1])
			return pair, err
		}
	}
	return pair, nil
}

// receiveDescriptors is fd.Do for a call of accept or receiveMessage. In a patched build a wait for
// ForkLock switches greenlets, which Do's call must not, so that wait happens outside it.
func receiveDescriptors(fd *pollfd.FD, reason string, call func(sysfd int) error) error {
	for {
		forking := false
		err := fd.Do(pollfd.Read, reason, func(sysfd int) error {
			forking = !syscall.ForkLock.TryRLock()
			if forking {
				return nil
			}
			defer syscall.ForkLock.RUnlock()
			return call(sysfd)
		})
		if err != nil || !forking {
			return err
		}
		// Calling now, and not in the next round, keeps a run of forks from starving the caller.
		err = inspectBetweenForks(fd, call)
		tryAgain := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
		if !tryAgain {
			return err
		}
	}
}

// inspectBetweenForks is fd.Inspect for a call of accept or receiveMessage.
func inspectBetweenForks(fd *pollfd.FD, call func(sysfd int) error) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return fd.Inspect(call)
}

func accept(sysfd int) (int, transport.Addr, error) {
	var peer unix.Sockaddr
	accepted, err := withFlags(func() (accepted int, err error) {
		accepted, peer, err = unix.Accept(sysfd)
		return accepted, err
	})
	return accepted, fromSockaddr(peer), err
}

func withFlags(create func() (int, error)) (int, error) {
	sysfd, err := create()
	if err != nil {
		return -1, err
	}
	unix.CloseOnExec(sysfd)
	if err := unix.SetNonblock(sysfd, true); err != nil {
		_ = unix.Close(sysfd)
		return -1, err
	}
	return sysfd, nil
}

func receiveMessage(sysfd int, p, control []byte) (n, controlN, flags int, from unix.Sockaddr, err error) {
	n, controlN, flags, from, err = unix.Recvmsg(sysfd, p, control, 0)
	if err != nil {
		return 0, 0, 0, nil, err
	}
	// Whatever does not parse as descriptors is the caller's to interpret.
	messages, _ := unix.ParseSocketControlMessage(control[:controlN])
	for i := range messages {
		received, _ := unix.ParseUnixRights(&messages[i])
		for _, descriptor := range received {
			unix.CloseOnExec(descriptor)
		}
	}
	return n, controlN, flags, from, nil
}
