package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

const (
	tcpKeepIdle     = unix.TCP_KEEPIDLE
	tcpKeepInterval = unix.TCP_KEEPINTVL
	tcpKeepCount    = unix.TCP_KEEPCNT
	soLingerSeconds = unix.SO_LINGER
	soReusePort     = unix.SO_REUSEPORT_LB // plain SO_REUSEPORT does not spread the load
)

func backlogLimit() (int, error) {
	limit, err := unix.SysctlUint32("kern.ipc.soacceptqueue")
	return int(limit), err
}

func accept(sysfd int) (int, transport.Addr, error) {
	accepted, peer, err := unix.Accept4(sysfd, descriptorFlags)
	return accepted, fromSockaddr(peer), err
}
