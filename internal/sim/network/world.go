// Package network is the network of a simulation. It belongs to one hub, whose
// greenlets alone may use it, and every choice it makes comes from one random
// source.
package network

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
	"github.com/greenhub/greenhub/internal/transport"
)

// Link describes the path between two hosts. Package sim documents it.
type Link struct {
	MinLatency, MaxLatency        time.Duration
	Loss, Duplication, Reordering float64
	Buffer                        int
}

// MainHost is the name of the first host.
const MainHost = "main"

const defaultBuffer = 64 << 10

// The paths between hosts and within one, as far as a Link leaves them unset.
var (
	remoteLink   = Link{MinLatency: time.Millisecond, MaxLatency: 10 * time.Millisecond}
	loopbackLink = Link{MaxLatency: 100 * time.Microsecond}
)

// World is the hosts and what lies between them.
type World struct {
	random *rand.Rand
	allows func(fault string, drawn bool) bool
	// switchesAt says whether the caller gives way before a call on a socket.
	switchesAt func(call string) bool
	record     func(Event)
	silent     bool

	hosts       []*Host // main's is first
	defaultLink Link
	diskModel   disk.Model
	links       map[route]Link
	cut         map[route]bool
	socketFiles SocketFiles      // nil unless the standard library is simulated too
	conns       list.List[*conn] // that may still send or be reset, oldest first
}

// route is a pair of hosts, the older first.
type route [2]*Host

func between(a, b *Host) route {
	if b.Addr.Less(a.Addr) {
		a, b = b, a
	}
	return route{a, b}
}

// NewWorld returns a network with one host. record is told what happens.
func NewWorld(random *rand.Rand, record func(Event)) *World {
	w := &World{random: random, record: record, links: map[route]Link{}, cut: map[route]bool{}}
	w.allows = func(_ string, drawn bool) bool { return drawn }
	w.switchesAt = func(string) bool { return w.random.IntN(callsPerSwitch) == 0 }
	w.AddHost(MainHost).site = nil
	return w
}

// SetChance replaces w's random source. allows decides on each fault that could happen, and switchesAt
// on each switch before a call on a socket.
func (w *World) SetChance(random *rand.Rand, allows func(fault string, drawn bool) bool, switchesAt func(call string) bool) {
	w.random = random
	w.allows = allows
	w.switchesAt = switchesAt
}

// meets reports whether a fault that has the given chance happens.
func (w *World) meets(fault string, chance float64) bool {
	drawn := w.random.Float64() < chance
	if chance <= 0 || chance >= 1 {
		return drawn // there is nothing to decide
	}
	return w.allows(fault, drawn)
}

// Hosts returns the hosts, oldest first.
func (w *World) Hosts() []*Host { return w.hosts }

// CurrentHost returns the host that the caller runs on.
func (w *World) CurrentHost() *Host { return w.HostOf(core.Current()) }

// HostOf returns the host that t runs on.
func (w *World) HostOf(t *core.Task) *Host { return w.HostOfLife(t.Site()) }

// HostOfLife returns the host that has or had the life at site.
func (w *World) HostOfLife(site *core.Site) *Host {
	if site != nil {
		return site.Value.(*Host)
	}
	return w.hosts[0]
}

// SetDefaultLink describes the paths that SetLink has not.
func (w *World) SetDefaultLink(link Link) {
	w.defaultLink = link
	w.wakeWriters()
}

// SetLink describes the path between a and b, both ways.
func (w *World) SetLink(a, b *Host, link Link) {
	w.links[between(a, b)] = link
	w.wakeWriters()
}

// wakeWriters must be called whenever a buffer may have grown.
func (w *World) wakeWriters() {
	for c := range w.conns.All() {
		c.gates[transport.Write].Wake()
		c.ReportEvents()
	}
}

// link returns the path between a and b. A Buffer of zero leaves the size to the sockets.
func (w *World) link(a, b *Host) Link {
	link, ok := w.links[between(a, b)]
	usual := remoteLink
	if a == b {
		usual = loopbackLink
	} else if !ok {
		link = w.defaultLink
	}
	if link.MaxLatency == 0 {
		link.MinLatency = usual.MinLatency
		link.MaxLatency = usual.MaxLatency
	}
	return link
}

func (w *World) latency(link Link) time.Duration {
	spread := uint64(link.MaxLatency - link.MinLatency)
	return link.MinLatency + time.Duration(w.random.Uint64N(spread+1))
}

// split returns how much of size one step handles: usually all of it.
func (w *World) split(fault string, size int) int {
	if size > 1 && w.allows(fault, w.random.IntN(4) == 0) {
		return 1 + w.random.IntN(size)
	}
	return size
}

// SetCut stops or restores the traffic between a and b, if they are two hosts.
func (w *World) SetCut(a, b *Host, cut bool) {
	if a == b || w.cut[between(a, b)] == cut {
		return
	}
	w.cut[between(a, b)] = cut
	if cut {
		w.noteFault(a, "partition %s from %s", a.Name, b.Name)
		w.watchPeers()
		return
	}
	w.noteFault(a, "heal %s and %s", a.Name, b.Name)
	w.retransmit()
}

func (w *World) reaches(from, to *Host) bool { return to.Powered() && !w.cut[between(from, to)] }

// retransmit tries again whatever a partition or a crash has held up.
func (w *World) retransmit() {
	for c := range w.conns.All() {
		if c.heldUp {
			c.heldUp = false
			c.delivery.Reset(w.latency(w.link(c.host, c.peer.host)))
		}
	}
}

// ResetConnections breaks the connections between a and b, at both ends at once.
func (w *World) ResetConnections(a, b *Host) {
	w.noteFault(a, "reset connections between %s and %s", a.Name, b.Name)
	for _, c := range slices.Collect(w.conns.All()) {
		if between(c.host, c.peer.host) == between(a, b) {
			c.breakOff(syscall.ECONNRESET)
			c.forgetIfDone()
		}
	}
}

// hostAt returns the host that from reaches at ip, or nil.
func (w *World) hostAt(from *Host, ip netip.Addr) *Host {
	if !ip.IsValid() || ip.IsUnspecified() || ip.IsLoopback() {
		return from
	}
	for _, h := range w.hosts {
		if h.Addr == ip {
			return h
		}
	}
	return nil
}
