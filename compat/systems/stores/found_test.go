//go:build linux

package stores

import (
	"fmt"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

// A bug is a failure of a store that docs/bugs.md describes.
type bug struct {
	name    string
	open    opener
	disk    sim.DiskModel
	early   bool
	seed    uint64 // the first that meets it
	symptom string
}

var bugs = []bug{
	{"badger/empty-memtable", openBadger, sim.Ext4Disk, false, 3, "Create a new file"},
	{"badger/lost-table", openBadger, sim.StrictDisk, false, 1, "file does not exist for table"},
	{"badger/lost-log", openBadger, sim.StrictDisk, false, 5, errLost.Error()},
	{"bbolt/first-open", openBbolt, sim.Ext4Disk, true, 281, "file size too small"},
	{"bbolt/kill-then-crash", openBbolt, sim.Ext4Disk, false, 213, errLost.Error()},
	{"bbolt/lost-file", openBbolt, sim.StrictDisk, false, 5, errLost.Error()},
	{"buntdb/lost-file", openBuntdb, sim.StrictDisk, false, 2, errLost.Error()},
	{"buntdb/torn-value", openBuntdb, sim.StrictDisk, false, 12, errInvented.Error()},
	{"buntdb/torn-command", openBuntdb, sim.StrictDisk, false, 17, "invalid database"},
	{"goleveldb/empty-manifest", openGoleveldb, sim.Ext4Disk, false, 1, "manifest corrupted"},
	{"goleveldb/lost-table", openGoleveldb, sim.StrictDisk, false, 18, "file missing"},
	{"goleveldb/lost-journal", openGoleveldb, sim.StrictDisk, false, 29, errLost.Error()},
	{"pebble/lost-manifest", openPebble, sim.StrictDisk, false, 28, "could not open manifest file"},
	{"pebble/lost-marker", openPebble, sim.StrictDisk, false, 70, errLost.Error()},
	{"pogreb/gap", openPogreb, sim.Ext4Disk, false, 54, errLost.Error()},
	{"pogreb/lost-segment", openPogreb, sim.StrictDisk, false, 2, errLost.Error()},
	{"pogreb/lost-lock", openPogreb, sim.StrictDisk, false, 38, "opening index"},
	{"wal/torn-tail", openWAL, sim.Ext4Disk, false, 5, "log corrupt"},
	{"wal/lost-segment", openWAL, sim.StrictDisk, false, 2, errLost.Error()},
	{"wal/torn-entry", openWAL, sim.StrictDisk, false, 12, errInvented.Error()},
}

func (b bug) scenario() error { return crashWhileWriting(b.open, b.early) }

// find returns a seed that gives the symptom. If a change to the simulator has given the bug's own
// seed another meaning, the search goes on from there.
func (b bug) find() (uint64, error) {
	const mostSeeds = 2000 // the rarest bug takes a few hundred
	for seed := b.seed; seed < b.seed+mostSeeds; seed++ {
		err := sim.Run(seed, b.scenario, sim.WithDisk(b.disk))
		if err != nil && strings.Contains(err.Error(), b.symptom) {
			return seed, nil
		}
	}
	return 0, fmt.Errorf("none of %d seeds gave %q", mostSeeds, b.symptom)
}

// TestFound finds each bug again. With -v it also shrinks the failure, which is slow, and prints its report.
func TestFound(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			seed, err := b.find()
			if err != nil {
				t.Fatal(err)
			}
			if testing.Verbose() {
				t.Log(sim.Search(b.scenario, sim.WithDisk(b.disk), sim.WithFirstSeed(seed), sim.WithSeeds(1)))
			}
		})
	}
}
