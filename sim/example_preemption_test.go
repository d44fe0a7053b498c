//go:build patched && linux

package sim_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/greenhub/greenhub/sim"
)

// Neither goroutine waits between its Load and its Store, so only ordinary Go can lose a deposit.
func ExampleWithPreemption() {
	err := sim.Search(func() error {
		var balance atomic.Int64
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() { balance.Store(balance.Load() + 1) })
		}
		wg.Wait()
		if balance.Load() != 2 {
			return errors.New("a deposit was lost")
		}
		return nil
	}, sim.WithPreemption())
	if failure, failed := errors.AsType[*sim.Failure](err); failed {
		fmt.Println(failure.Err)
		fmt.Println("switches needed:", len(failure.Steps))
	}
	// Output:
	// a deposit was lost
	// switches needed: 1
}
