package sim

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// Link describes the path between two hosts, both ways. The zero value is what
// every path begins as.
type Link struct {
	// Each packet's latency is drawn evenly from this range. If both are zero, it
	// is 1 to 10 ms between hosts, and at most 0.1 ms within one.
	MinLatency, MaxLatency time.Duration

	// The chances, from 0 to 1, that a datagram is lost, arrives twice, or is
	// delayed past those that follow. Streams are always reliable.
	Loss, Duplication, Reordering float64

	// Buffer is how many bytes may be sent and not yet read. Beyond it a stream's
	// Write parks, and datagrams are lost. Zero means 64 KiB.
	Buffer int
}

func (l Link) checked() network.Link {
	isChance := func(p float64) bool { return 0 <= p && p <= 1 }
	validLatency := 0 <= l.MinLatency && l.MinLatency <= l.MaxLatency
	validChances := isChance(l.Loss) && isChance(l.Duplication) && isChance(l.Reordering)
	if !validLatency || !validChances || l.Buffer < 0 {
		panic(fmt.Sprintf("sim: bad Link %+v; it needs 0 <= MinLatency <= MaxLatency, chances from 0 to 1 and a Buffer of 0 or more", l))
	}
	return network.Link(l)
}

// SetLink sets the path between a and b, for what is sent from now on. Like every
// function here it never switches, and panics outside a simulation.
func SetLink(a, b *Host, link Link) {
	currentWorld("SetLink").SetLink(a.on("SetLink"), b.on("SetLink"), link.checked())
}

// SetDefaultLink sets the paths between different hosts that [SetLink] has not.
func SetDefaultLink(link Link) { currentWorld("SetDefaultLink").SetDefaultLink(link.checked()) }

// Partition stops the traffic between a and b, including what is on its way.
// Datagrams are lost, and stream data waits for [Heal]. As on Linux, ETIMEDOUT ends
// a dial after two minutes, a connection with data to send after 15, and an idle
// one when its keep-alive probes run out, by default after 150 seconds.
//
// A host cannot be parted from itself: that does nothing.
func Partition(a, b *Host) {
	currentWorld("Partition").SetCut(a.on("Partition"), b.on("Partition"), true)
}

// Heal ends a partition between a and b.
func Heal(a, b *Host) { currentWorld("Heal").SetCut(a.on("Heal"), b.on("Heal"), false) }

// Isolate partitions h from every other host that exists now.
func Isolate(h *Host) {
	world := currentWorld("Isolate")
	machine := h.on("Isolate")
	for _, other := range world.Hosts() {
		world.SetCut(machine, other, true)
	}
}

// HealAll ends every partition.
func HealAll() {
	world := currentWorld("HealAll")
	for i, a := range world.Hosts() {
		for _, b := range world.Hosts()[i:] {
			world.SetCut(a, b, false)
		}
	}
}

// ResetConnections breaks every connection between a and b. Data on its way is
// lost, and both ends get ECONNRESET.
func ResetConnections(a, b *Host) {
	currentWorld("ResetConnections").ResetConnections(a.on("ResetConnections"), b.on("ResetConnections"))
}
