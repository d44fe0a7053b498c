//go:build unix

package netshim_test

import "golang.org/x/sys/unix"

const msgTrunc = unix.MSG_TRUNC

func inheritable(fd int) (bool, error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return flags&unix.FD_CLOEXEC == 0, err
}
