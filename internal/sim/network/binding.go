package network

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

const firstEphemeralPort, ephemeralPorts = 32768, 32768

// Binding is a socket's hold on a local address. It begins with none. Whatever is made from it
// shares it, and the address is reserved until those are closed and its maker has called Release.
type Binding struct {
	// These may be changed until it is bound. The protocol says which IP versions a wildcard covers.
	Protocol                transport.Protocol
	ReuseAddress, ReusePort bool

	host   *Host
	life   *core.Site
	local  transport.Addr
	port   port // zero until it is bound
	users  int
	remote transport.Addr // zero unless it is connected

	// Where its traffic goes. Each is nil unless it is open.
	listener *listener
	packet   *packet
}

// port is where sockets are bound. It has a number, a Unix name or the inode of a socket's file.
type port struct {
	space  transport.Protocol
	number uint16
	name   string
	inode  uint64
}

func numberedPort(protocol transport.Protocol, number uint16) port {
	if protocol.IsTCP() {
		return port{space: transport.TCP, number: number}
	}
	return port{space: transport.UDP, number: number}
}

// NewBinding returns a Binding on the caller's host.
func (w *World) NewBinding(protocol transport.Protocol) *Binding {
	return &Binding{Protocol: protocol, host: w.CurrentHost(), life: core.Current().Site(), users: 1}
}

// Bound reports whether b has an address.
func (b *Binding) Bound() bool { return b.port != port{} }

// Local returns b's address, which once b is connected is no wildcard.
func (b *Binding) Local() transport.Addr { return b.source(b.remote) }

// Bind reserves local, and picks a port or a name if that has none.
func (b *Binding) Bind(local transport.Addr) (err error) {
	switch {
	case b.life.IsDown():
		return net.ErrClosed
	case b.Bound():
		err = syscall.EINVAL
	case b.Protocol.IsUnix():
		err = b.bindUnix(local.Path)
	default:
		err = b.bindIP(local)
	}
	return os.NewSyscallError("bind", err)
}

func (b *Binding) bindIP(local transport.Addr) error {
	h := b.host
	if h.world.hostAt(h, local.IP) != h {
		return syscall.EADDRNOTAVAIL
	}
	if local.IsWildcard() {
		local.IP = netip.IPv4Unspecified()
		if b.Protocol.OnlyIPv6() {
			local.IP = netip.IPv6Unspecified()
		}
	}
	if local.Port == 0 {
		local.Port = h.freePort(b.Protocol)
	}
	if local.Port == 0 {
		return syscall.EADDRINUSE
	}
	return b.reserve(numberedPort(b.Protocol, local.Port), local)
}

// freePort returns a port that no socket uses, or zero. The search goes on from where the last one ended.
func (h *Host) freePort(protocol transport.Protocol) uint16 {
	for range ephemeralPorts {
		h.lastPort = firstEphemeralPort + (h.lastPort+1)%ephemeralPorts
		if len(h.ports[numberedPort(protocol, h.lastPort)]) == 0 {
			return h.lastPort
		}
	}
	return 0
}

func (b *Binding) reserve(p port, local transport.Addr) error {
	b.local = local
	if slices.ContainsFunc(b.host.ports[p], b.conflictsWith) {
		b.local = transport.Addr{}
		return syscall.EADDRINUSE
	}
	b.port = p
	b.host.ports[p] = append(b.host.ports[p], b)
	return nil
}

// Release gives up one share in b.
func (b *Binding) Release() {
	b.users--
	if b.users > 0 {
		return
	}
	ports := b.host.ports
	ports[b.port] = slices.DeleteFunc(ports[b.port], func(other *Binding) bool { return other == b })
	if len(ports[b.port]) == 0 {
		delete(ports, b.port)
	}
}

// conflictsWith reports whether Linux would keep b from the port that other has.
func (b *Binding) conflictsWith(other *Binding) bool {
	switch {
	case b.Protocol.IsUnix():
		return true
	case b == other, !b.overlaps(other), b.ReusePort && other.ReusePort:
		return false
	}
	bothReuse := b.ReuseAddress && other.ReuseAddress
	return !bothReuse || other.listener != nil
}

func (b *Binding) overlaps(other *Binding) bool {
	switch {
	case !b.local.IsWildcard():
		return other.covers(b.local.IP)
	case !other.local.IsWildcard():
		return b.covers(other.local.IP)
	}
	both := func(ip netip.Addr) bool { return b.covers(ip) && other.covers(ip) }
	return both(loopback) || both(netip.IPv6Loopback())
}

// covers reports whether ip, an address of b's host, is among b's.
func (b *Binding) covers(ip netip.Addr) bool {
	switch {
	case !b.local.IsWildcard():
		return b.local.IP == ip
	case ip.Is4():
		return !b.Protocol.OnlyIPv6()
	}
	return !b.Protocol.OnlyIPv4()
}

// destination returns where b's traffic to remote goes. It binds b if need be.
func (b *Binding) destination(remote transport.Addr) (transport.Addr, error) {
	if remote.IsWildcard() {
		remote.IP = b.nearestAddress(remote.IP)
	}
	if !b.Bound() && b.bindIP(transport.Addr{}) != nil {
		return remote, syscall.EADDRNOTAVAIL
	}
	from := b.source(remote).IP
	switch {
	case from.Is4() != remote.IP.Is4(), !b.covers(from):
		return remote, syscall.ENETUNREACH
	case from.IsLoopback() && b.host.world.hostAt(b.host, remote.IP) != b.host:
		return remote, syscall.EINVAL
	}
	return remote, nil
}

// nearestAddress returns the address of b's host that a wildcard destination stands for.
func (b *Binding) nearestAddress(wildcard netip.Addr) netip.Addr {
	switch {
	case !b.local.IsWildcard():
		return b.local.IP
	case b.Protocol.OnlyIPv6(), wildcard.Is6() && !b.Protocol.OnlyIPv4():
		return netip.IPv6Loopback()
	}
	return loopback
}

// source returns the address that b's traffic to remote comes from.
func (b *Binding) source(remote transport.Addr) transport.Addr {
	local := b.local
	switch {
	case !local.IsWildcard() || !remote.IP.IsValid():
	case remote.IP == netip.IPv6Loopback():
		local.IP = remote.IP
	case remote.IP.IsLoopback():
		local.IP = loopback
	default:
		local.IP = b.host.Addr
	}
	return local
}

// receiver returns the Binding of h's that gets what from sends to the address to, or nil.
func (h *Host) receiver(protocol transport.Protocol, from, to transport.Addr) *Binding {
	best := make([]*Binding, 0, 4)
	bestFit := 1
	for _, b := range h.ports[numberedPort(protocol, to.Port)] {
		switch fit := b.fit(from, to); {
		case fit > bestFit:
			bestFit = fit
			best = append(best[:0], b)
		case fit == bestFit:
			best = append(best, b)
		}
	}
	switch {
	case len(best) == 0:
		return nil
	case best[0].ReusePort: // they share the senders, and each sender keeps to one
		return best[(int(from.IP.As16()[15])+int(from.Port))%len(best)]
	}
	return best[len(best)-1]
}

// fit says how closely b asks for what from sends to the address to. Zero is not at all.
func (b *Binding) fit(from, to transport.Addr) int {
	open := b.listener != nil || b.packet != nil
	connected := b.remote.IP.IsValid()
	switch {
	case !open, !b.covers(to.IP), connected && b.remote != from:
		return 0
	case connected:
		return 3
	case !b.local.IsWildcard():
		return 2
	}
	return 1
}
