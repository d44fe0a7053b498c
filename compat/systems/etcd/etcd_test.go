//go:build linux

package etcd

import (
	"flag"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/sim"
)

var (
	seeds    = flag.Int("seeds", 20, "how many seeds")
	from     = flag.Uint64("from", 6, "the first seed; 5 meets a bug of etcd's that docs/bugs.md describes")
	duration = flag.Duration("for", 30*time.Second, "how long the faults go on, in virtual time")
	strict   = flag.Bool("strict", false, "use the strict disk, on which a member fails to boot")
	fresh    = flag.Bool("fresh", false, "do not sync the disks once the cluster has formed")
	stale    = flag.Bool("stale", false, "ask for reads that may be stale, which the check must catch")
)

const stepLimit = 50_000_000

func TestLinearizable(t *testing.T) {
	s := scenario{duration: *duration, fresh: *fresh}
	if *stale {
		s.readOptions = []clientv3.OpOption{clientv3.WithSerializable()}
	}
	disk := sim.Ext4Disk
	if *strict {
		disk = sim.StrictDisk
	}
	sim.Explore(t, s.run, sim.WithFirstSeed(*from), sim.WithSeeds(*seeds), sim.WithDisk(disk), sim.WithStepLimit(stepLimit))
}

func TestASeedGivesOneTrace(t *testing.T) {
	s := scenario{duration: *duration}
	sim.Explore(t, s.run, sim.WithSeeds(2), sim.WithDisk(sim.Ext4Disk), sim.WithStepLimit(stepLimit), sim.WithDoubleRun())
}
