package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// Two hosts should never both be down. The search finds that they can be, and keeps only the faults that do it.
func ExampleChaos() {
	err := sim.Search(func() error {
		a, b := sim.NewHost("a", nil), sim.NewHost("b", nil)
		sim.CurrentHost().Spawn(func() error {
			if err := timeshim.Sleep(50 * time.Second); err != nil || a.Up() || b.Up() {
				return err
			}
			return errors.New("both are down")
		})
		const pace = 5 * time.Second
		return sim.Chaos(time.Minute, sim.Crashes(pace, a), sim.Kills(pace, b), sim.Partitions(pace, a, b))
	})
	failure, _ := errors.AsType[*sim.Failure](err)
	fmt.Println(len(failure.Events), "events")
	fmt.Println(strings.Contains(failure.Error(), "it was shrunk to 2 of the"))
	// Output:
	// 2 events
	// true
}

func ExampleEventually() {
	err := sim.Run(1, func() error {
		sim.NewHost("db", func() error {
			if err := timeshim.Sleep(time.Minute); err != nil {
				return err
			}
			_, err := netshim.Listen("tcp", ":5432")
			return err
		})
		dial := func() error {
			_, err := netshim.Dial("tcp", "db:5432")
			return err
		}
		fmt.Println(sim.Eventually(time.Second, dial))
		return sim.Eventually(time.Hour, dial)
	})
	fmt.Println(err)
	// Output:
	// not within 1s: dial tcp 10.0.0.2:5432: connect: connection refused
	// <nil>
}

func ExampleHost_Do() {
	err := sim.Run(1, func() error {
		db := sim.NewHost("db", nil)
		timeshim.AfterFunc(time.Second, db.Kill)
		return db.Do(func() error {
			fmt.Println("on", sim.CurrentHost().Name())
			return timeshim.Sleep(time.Hour)
		})
	})
	fmt.Println(err)
	// Output:
	// on db
	// sim: the host is down: db
}
