//go:build !race

package syncshim_test

import (
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

func TestPingPongAllocatesNothing(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var (
			queue   syncshim.Queue[int]
			channel syncshim.Channel[int]
			permits syncshim.Semaphore
			event   syncshim.Event
		)
		greenlet.Spawn(func() error {
			for item, err := range queue.All() {
				if err == nil && channel.Put(item) == nil && permits.Acquire() == nil {
					event.Set()
				}
			}
			return nil
		})
		wantEqual(t, "allocations", testing.AllocsPerRun(100, func() {
			_ = queue.Put(1000)
			_, _ = channel.Get()
			event.Clear()
			permits.Release()
			_ = event.Wait()
		}), 0)
	})
}
