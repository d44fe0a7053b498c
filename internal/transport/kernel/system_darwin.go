package kernel

import "golang.org/x/sys/unix"

const (
	tcpKeepIdle     = unix.TCP_KEEPALIVE
	tcpKeepInterval = unix.TCP_KEEPINTVL
	tcpKeepCount    = unix.TCP_KEEPCNT
	soLingerSeconds = unix.SO_LINGER_SEC // plain SO_LINGER counts clock ticks
	soReusePort     = unix.SO_REUSEPORT  // shares the port but does not spread the load
)

func backlogLimit() (int, error) {
	limit, err := unix.SysctlUint32("kern.ipc.somaxconn")
	return int(limit), err
}
