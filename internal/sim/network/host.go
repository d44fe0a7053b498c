package network

import (
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
	"github.com/greenhub/greenhub/internal/transport"
)

const firstEphemeralPort, ephemeralPorts = 32768, 32768

// Host is a simulated machine.
type Host struct {
	Name  string
	Addr  netip.Addr
	Owner any // for package sim

	ClockOffset time.Duration // how far ahead its wall clock is

	world     *World
	site      *core.Site // of its present life; nil for main's host, which cannot crash
	off       bool       // its power is cut
	listeners map[port]*listener
	packets   map[port]*packet
	sockets   list.List[member] // the open ones, oldest first
	lastPort  uint16
	disk      *disk.Disk // nil until needed
	atEnd     []func()   // of its present life
}

// port is where a socket is bound: a number, or a Unix path.
type port struct {
	number uint16
	path   string
}

func portOf(a transport.Addr) port { return port{a.Port, a.Path} }

// AddHost adds a host that is up, at the next address of 10.0.0.0/8.
func (w *World) AddHost(name string) *Host {
	h := &Host{Name: name, Addr: netip.AddrFrom4([4]byte{10, 0, 0, 1}), world: w}
	if len(w.hosts) > 0 {
		h.Addr = w.hosts[len(w.hosts)-1].Addr.Next()
	}
	h.site = &core.Site{Value: h}
	h.listeners = map[port]*listener{}
	h.packets = map[port]*packet{}
	w.hosts = append(w.hosts, h)
	return h
}

// Site returns where the greenlets of h's present life run.
func (h *Host) Site() *core.Site { return h.site }

// In reports whether h is part of w.
func (h *Host) In(w *World) bool { return h.world == w }

// bind checks a local address against those in use, and picks a port if it has none.
func bind[S any](h *Host, inUse map[port]S, protocol transport.Protocol, a transport.Addr) (transport.Addr, error) {
	if !protocol.IsUnix() {
		if h.world.hostAt(h, a.IP) != h {
			return a, os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
		}
		if !a.IP.IsValid() {
			a.IP = netip.IPv4Unspecified()
		}
		for tries := 0; a.Port == 0 && tries < ephemeralPorts; tries++ {
			h.lastPort = firstEphemeralPort + (h.lastPort+1)%ephemeralPorts
			if _, taken := inUse[port{number: h.lastPort}]; !taken {
				a.Port = h.lastPort
			}
		}
	}
	_, taken := inUse[portOf(a)]
	outOfPorts := a.Port == 0 && !protocol.IsUnix()
	if taken || outOfPorts {
		return a, os.NewSyscallError("bind", syscall.EADDRINUSE)
	}
	return a, nil
}

// source returns the address that h's traffic to remote comes from.
func (h *Host) source(local, remote transport.Addr) transport.Addr {
	if local.IsWildcard() && remote.IP.IsValid() {
		local.IP = h.Addr
		if remote.IP.IsLoopback() {
			local.IP = remote.IP
		}
	}
	return local
}

// receivesAt reports whether a socket bound to local gets what is sent to the same port at to.
func receivesAt(local, to transport.Addr) bool { return local.IsWildcard() || local.IP == to.IP }
