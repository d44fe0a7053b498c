package network

import (
	"math/rand/v2"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// Disk returns h's files, which outlast a crash.
func (h *Host) Disk() *disk.Disk {
	if h.disk == nil {
		w := h.world
		native.Hide()
		defer native.Reveal()
		now := func() time.Time { return core.CurrentHub().Now() }
		random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
		h.disk = disk.New(random, now, func(text string) { w.noteDisk(h, text) })
	}
	return h.disk
}
