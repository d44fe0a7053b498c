package network

import (
	"slices"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// Up reports whether h's process runs: it has not crashed or been killed, or has restarted since.
func (h *Host) Up() bool { return !h.site.IsDown() }

// Powered reports whether h's machine runs, as it still does after a Kill.
func (h *Host) Powered() bool { return !h.off }

// Crash cuts the power of h, which may have been killed already. It halts h's greenlets and drops its
// sockets, without a word to their peers. A caller that runs on h must call Schedule.StopIfHalted next.
func (h *Host) Crash() {
	h.world.noteCrash(h)
	for first := h.sockets.Front(); first != nil; first = h.sockets.Front() {
		first.Value.shut()
	}
	for _, c := range slices.Collect(h.world.conns.All()) {
		if c.host == h && c.closed() {
			c.crash()
		}
	}
	h.off = true
	h.endLife((*disk.Disk).Crash)
}

// Kill ends the process of h, which is up, as SIGKILL does. It halts h's greenlets and closes its sockets,
// and the machine goes on answering for them. A caller that runs on h must call Schedule.StopIfHalted next.
func (h *Host) Kill() {
	h.world.noteKill(h)
	// A listener is older than its backlog, so it resets those connections before their turn comes.
	for first := h.sockets.Front(); first != nil; first = h.sockets.Front() {
		_ = first.Value.Close() // it is open
	}
	h.endLife((*disk.Disk).Kill)
}

// endLife follows the end of h's sockets, since halting a greenlet can run code that closes one.
func (h *Host) endLife(tellDisk func(*disk.Disk)) {
	clear(h.ports) // some were only bound
	h.site.Down = true
	ScheduleOf(core.Current()).HaltAll(func(t *core.Task) bool { return t.Site() == h.site })
	core.CurrentHub().StopTimersAt(h.site)
	h.world.watchPeers()
	native.Hide() // the disk may look at the real files that it began with
	defer native.Reveal()
	if h.disk != nil {
		tellDisk(h.disk)
	}
	for _, fn := range h.atEnd {
		fn()
	}
	h.atEnd = nil
}

// AtEnd has fn called, in the real world, once h's present life has ended and its disk knows.
func (h *Host) AtEnd(fn func()) { h.atEnd = append(h.atEnd, fn) }

// Restart begins a new life of a host that has crashed or been killed.
func (h *Host) Restart() {
	h.world.noteFault(h, "restart %s", h.Name)
	h.site = &core.Site{Value: h}
	h.off = false
	h.world.retransmit()
}
