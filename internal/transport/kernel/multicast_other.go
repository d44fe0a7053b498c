//go:build unix && !(darwin || dragonfly || freebsd || netbsd || openbsd)

package kernel

// soShareMulticast is not needed here, where SO_REUSEADDR lets sockets share a group's port.
const soShareMulticast = missing
