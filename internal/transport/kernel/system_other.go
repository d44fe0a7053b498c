//go:build unix && !linux && !darwin && !freebsd

package kernel

import "golang.org/x/sys/unix"

// Only what every Unix system has.
const (
	tcpKeepIdle     = missing
	tcpKeepInterval = missing
	tcpKeepCount    = missing
	soLingerSeconds = unix.SO_LINGER
	soReusePort     = missing
)

func backlogLimit() (int, error) { return unix.SOMAXCONN, nil }
