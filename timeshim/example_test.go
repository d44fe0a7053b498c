package timeshim_test

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// run runs main in a hub on virtual time, so that the examples take none.
func run(main func() error) {
	if err := hub.Run(main, hub.WithClock(hubtest.NewClock())); err != nil {
		fmt.Println("failed:", err)
	}
}

func ExampleSleep() {
	run(func() error {
		start := timeshim.Now()
		nap := func() error { return timeshim.Sleep(time.Hour) }
		err := greenlet.JoinAll(greenlet.Spawn(nap), greenlet.Spawn(nap))
		fmt.Println("two naps took", timeshim.Since(start))
		return err
	})
	// Output: two naps took 1h0m0s
}

func ExampleAfterFunc() {
	run(func() error {
		start := timeshim.Now()
		idle := timeshim.AfterFunc(time.Minute, func() { fmt.Println("idle at", timeshim.Since(start)) })
		if err := timeshim.Sleep(30 * time.Second); err != nil {
			return err
		}
		idle.Reset(time.Minute) // there was activity
		return timeshim.Sleep(time.Hour)
	})
	// Output: idle at 1m30s
}

func ExampleTimer() {
	run(func() error {
		timer := timeshim.NewTimer(time.Minute)
		due, err := timer.Wait()
		fmt.Println(due.Format(time.TimeOnly), timeshim.Until(due), timer.Stop())
		return err
	})
	// Output: 00:01:00 0s false
}

func ExampleTicker() {
	run(func() error {
		ticker := timeshim.NewTicker(time.Second)
		for range 3 {
			due, err := ticker.Wait()
			if err != nil {
				return err
			}
			fmt.Println(due.Format(time.TimeOnly))
			if err := timeshim.Sleep(700 * time.Millisecond); err != nil { // work does not delay the next tick
				return err
			}
		}
		return nil
	})
	// Output:
	// 00:00:01
	// 00:00:02
	// 00:00:03
}
