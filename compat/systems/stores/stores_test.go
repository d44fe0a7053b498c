//go:build linux

package stores

import (
	"flag"
	"testing"

	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/sim"
)

var (
	seeds  = flag.Int("seeds", 20, "how many seeds each store gets")
	strict = flag.Bool("strict", false, "give every store the strict disk")
	early  = flag.Bool("early", false, "crash a store during its very first open too")
)

// sound are the stores that lose nothing on their disk.
var sound = []struct {
	name string
	open opener
	disk sim.DiskModel
}{
	{"bbolt", openBboltSynced, sim.Ext4Disk},
	{"buntdb", openBuntdb, sim.Ext4Disk},
	{"pebble", openPebble, sim.Ext4Disk},
	{"sqlite-journal", sqliteWith("DELETE"), sim.StrictDisk},
	{"sqlite-wal", sqliteWith("WAL"), sim.StrictDisk},
}

// TestCrashes runs each seed in two processes, whose events must be the same.
func TestCrashes(t *testing.T) {
	for _, s := range sound {
		t.Run(s.name, func(t *testing.T) {
			if *strict {
				s.disk = sim.StrictDisk
			}
			scenario := func() error { return crashWhileWriting(s.open, *early) }
			sim.Explore(t, scenario, sim.WithSeeds(*seeds), sim.WithDisk(s.disk), sim.WithDoubleRun())
		})
	}
}
