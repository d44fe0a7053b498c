package sim

import (
	"github.com/greenhub/greenhub/internal/sim/disk"
	"github.com/greenhub/greenhub/internal/sim/explore"
)

// DiskModel says what a crash may lose of what was not synced.
type DiskModel int

const (
	// StrictDisk, the default, may lose all that POSIX allows: any write that was not synced, and any
	// creation, rename or removal whose directory was not, however long ago it was made.
	StrictDisk = DiskModel(disk.Strict)

	// Ext4Disk loses only what ext4 with its default options could. Names and sizes reach the disk in
	// order: within 5 s, or at a sync of a directory or of a file that has changed in that time. Writes
	// reach it within 40 s, or with the rename or truncation by which they replace a file. A store
	// through a mapping counts as a write from the first call that could notice it.
	Ext4Disk = DiskModel(disk.Ext4)
)

// WithDisk chooses the model of every host's disk. A seed gives the same run on
// both, up to the first crash at which [StrictDisk] loses what [Ext4Disk] keeps.
func WithDisk(model DiskModel) Option { return func(c *config) { c.disk = model } }

func (c *config) diskFor(replay explore.Replay) DiskModel {
	if replay.Ext4 {
		return Ext4Disk
	}
	return c.disk
}
