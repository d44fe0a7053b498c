//go:build linux

package memberlist

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/sim"
)

var names = []string{"m0", "m1", "m2", "m3", "m4"}

// converge checks that five members, on the default configuration, all see each other again after a
// minute of faults on a lossy network.
func converge() error {
	sim.SetDefaultLink(sim.Link{Loss: 0.02, Duplication: 0.02, Reordering: 0.05})
	lists := map[string]*memberlist.Memberlist{}
	boot := func() error {
		list, err := memberlist.Create(memberlist.DefaultLANConfig())
		if err != nil {
			return err
		}
		lists[list.LocalNode().Name] = list
		for { // members that a long partition has parted meet again only by joining
			_, _ = list.Join(names) // some may be down
			time.Sleep(30 * time.Second)
		}
	}
	var hosts []*sim.Host
	for _, name := range names {
		hosts = append(hosts, sim.NewHost(name, boot))
	}
	const pace = 15 * time.Second
	err := sim.Chaos(time.Minute, sim.Crashes(pace, hosts...), sim.Kills(pace, hosts...), sim.Partitions(pace, hosts...), sim.Resets(pace, hosts...))
	if err != nil {
		return err
	}
	time.Sleep(time.Second) // so that no list is that of a life which has ended
	return sim.Eventually(2*time.Minute, func() error {
		for _, name := range names {
			if n := lists[name].NumMembers(); n != len(names) {
				return fmt.Errorf("%s sees %d members", name, n)
			}
		}
		return nil
	})
}

// TestConvergence runs each seed in two processes, whose events must be the same.
func TestConvergence(t *testing.T) {
	sim.Explore(t, converge, sim.WithSeeds(20), sim.WithDoubleRun())
}
