//go:build linux || freebsd

package pollfd

import "golang.org/x/sys/unix"

// pollPeerClosed is poll's bit for a peer that has shut down its sending side.
const pollPeerClosed = unix.POLLRDHUP
