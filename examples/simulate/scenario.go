package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

var errWentBack = errors.New("the counter went back")

// scenario runs the service and one client, who must never see the count fall.
type scenario struct{ fixed, partition bool }

func (s scenario) run() error {
	sim.SetDefaultLink(sim.Link{MinLatency: time.Millisecond, MaxLatency: 4 * time.Millisecond})
	a := sim.NewHost("primary", (&primary{fixed: s.fixed}).run)
	b := sim.NewHost("backup", new(backup).run)
	if s.partition {
		greenlet.SpawnLater(between(heartbeat, 2*lease), func() error {
			sim.Partition(a, b)
			defer sim.Heal(a, b)
			return timeshim.Sleep(between(heartbeat, 3*lease))
		}).SetName("partition")
	}
	return count("primary", "backup")
}

func between(least, most time.Duration) time.Duration {
	return least + time.Duration(sim.Rand().Int64N(int64(most-least)))
}

// count adds to the counter on one host after another.
func count(hosts ...string) error {
	var clients []*client
	for _, host := range hosts {
		c, err := dial(host)
		if err != nil {
			return err
		}
		defer c.Close()
		clients = append(clients, c)
	}
	highest := 0
	for turn := range 20 {
		host := turn % len(hosts)
		value, err := clients[host].call("add", 0)
		if err != nil {
			return err
		}
		sim.Logf("%s answers %d", hosts[host], value)
		if value != refused && value < highest {
			return fmt.Errorf("%w: %s answered %d after %d", errWentBack, hosts[host], value, highest)
		}
		highest = max(highest, value)
		if err := timeshim.Sleep(between(0, heartbeat)); err != nil {
			return err
		}
	}
	return nil
}
