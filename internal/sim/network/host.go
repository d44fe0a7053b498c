package network

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// Host is a simulated machine.
type Host struct {
	Name  string
	Addr  netip.Addr
	Owner any // for package sim

	ClockOffset time.Duration // how far ahead its wall clock is

	world      *World
	site       *core.Site          // of its present life; nil for main's host, which cannot crash
	off        bool                // its power is cut
	ports      map[port][]*Binding // oldest first
	sockets    list.List[member]   // the open ones, oldest first
	lastPort   uint16              // that it picked for a socket
	lastName   int                 // the same, for a Unix socket
	disk       *disk.Disk          // nil until needed
	diskChance rand.PCG
	atEnd      []func() // of its present life
}

// AddHost adds a host that is up, at the next address of 10.0.0.0/8.
func (w *World) AddHost(name string) *Host {
	h := &Host{Name: name, Addr: netip.AddrFrom4([4]byte{10, 0, 0, 1}), world: w}
	if len(w.hosts) > 0 {
		h.Addr = w.hosts[len(w.hosts)-1].Addr.Next()
	}
	h.site = &core.Site{Value: h}
	h.ports = map[port][]*Binding{}
	w.hosts = append(w.hosts, h)
	return h
}

// Site returns where the greenlets of h's present life run.
func (h *Host) Site() *core.Site { return h.site }

// In reports whether h is part of w.
func (h *Host) In(w *World) bool { return h.world == w }
