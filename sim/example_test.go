package sim_test

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// Two greenlets read a balance, wait, and write it back. Some seeds lose an update.
func ExampleSearch() {
	err := sim.Search(func() error {
		balance := 0
		deposit := func() error {
			seen := balance
			err := greenlet.Yield()
			balance = seen + 1
			return err
		}
		if err := greenlet.JoinAll(greenlet.Spawn(deposit), greenlet.Spawn(deposit)); err != nil || balance == 2 {
			return err
		}
		return errors.New("a deposit was lost")
	})
	fmt.Println(errors.Unwrap(err))
	// Output: a deposit was lost
}

func ExampleRun() {
	err := sim.Run(42, func() error { return timeshim.Sleep(time.Hour) }, sim.WithTrace(os.Stdout))
	fmt.Println(err)
	// Output:
	// step 1 at 0s: run greenlet 1 "main"
	// step 2 at 1h0m0s: run greenlet 1 "main", last parked in Sleep
	// <nil>
}

func ExamplePartition() {
	err := sim.Run(1, func() error {
		db := sim.NewHost("db", func() error {
			_, err := netshim.Listen("tcp", ":5432")
			return err
		})
		sim.Partition(sim.CurrentHost(), db)
		start := timeshim.Now()
		_, err := netshim.Dial("tcp", "db:5432")
		fmt.Println(timeshim.Since(start), errors.Is(err, syscall.ETIMEDOUT))

		sim.HealAll()
		conn, err := netshim.Dial("tcp", "db:5432")
		if err != nil {
			return err
		}
		fmt.Println(conn.RemoteAddr())
		return conn.Close()
	})
	fmt.Println(err)
	// Output:
	// 2m0s true
	// 10.0.0.2:5432
	// <nil>
}

func ExampleHost_Restart() {
	err := sim.Run(1, func() error {
		disk := 0 // outside the boot function, so it survives
		db := sim.NewHost("db", func() error {
			for memory := 0; ; memory++ {
				fmt.Println("memory", memory, "disk", disk)
				disk++
				if err := timeshim.Sleep(time.Minute); err != nil {
					return err
				}
			}
		})
		if err := timeshim.Sleep(90 * time.Second); err != nil {
			return err
		}
		db.Restart()
		return timeshim.Sleep(time.Second)
	})
	fmt.Println(err)
	// Output:
	// memory 0 disk 0
	// memory 1 disk 1
	// memory 0 disk 2
	// <nil>
}
