//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package kernel

import "golang.org/x/sys/unix"

// soShareMulticast lets a second socket bind a group's port. SO_REUSEADDR would do only if the
// group's own address were bound, and we bind the wildcard.
const soShareMulticast = unix.SO_REUSEPORT
