//go:build !race

package hub_test

import (
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestSwitchAllocatesNothing(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var parked hub.Waiter
		greenlet.Spawn(func() (err error) {
			for err == nil {
				parked.Wake()
				err = greenlet.Yield()
			}
			return err
		})
		ready := make(chan int, 1)
		for name, step := range map[string]func(){
			"Yield":         func() { _ = greenlet.Yield() },
			"Park":          func() { parked = hub.NewWaiter(); _ = parked.Park("a wake", nil) },
			"Sleep":         func() { _ = timeshim.Sleep(time.Nanosecond) },
			"Microtask":     func() { hub.Microtask(func() {}); _ = greenlet.Yield() },
			"ready channel": func() { _ = hub.Send(ready, 1); _, _, _ = hub.Recv(ready) },
		} {
			wantEqual(t, "allocations for "+name, testing.AllocsPerRun(100, step), 0)
		}
	})
}
