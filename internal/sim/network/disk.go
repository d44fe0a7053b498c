package network

import (
	"math/rand/v2"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// SetDiskModel chooses the model of the hosts' disks, before any is used.
func (w *World) SetDiskModel(model disk.Model) { w.diskModel = model }

// SeedDisk makes the choices of h's disk follow from seed, from now on.
func (h *Host) SeedDisk(seed uint64) { h.diskChance.Seed(seed, 0) }

// Disk returns h's files, which outlast a crash.
func (h *Host) Disk() *disk.Disk {
	if h.disk == nil {
		w := h.world
		native.Hide()
		defer native.Reveal()
		h.SeedDisk(w.random.Uint64())
		h.disk = disk.New(disk.Config{
			Random:  rand.New(&h.diskChance),
			Now:     h.now,
			Elapsed: func() time.Duration { return ScheduleOf(core.Current()).sinceStart() },
			Wait:    func(d time.Duration) { ScheduleOf(core.Current()).Occupy("a sync", d) },
			Model:   w.diskModel,
			Record:  func(e disk.Event) { w.noteDisk(h, e) },
		})
	}
	return h.disk
}

// now reads h's wall clock, also for a caller on another host, such as one that crashes it.
func (h *Host) now() time.Time {
	return core.CurrentHub().Now().Add(h.ClockOffset - h.world.CurrentHost().ClockOffset)
}
