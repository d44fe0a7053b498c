//go:build linux

package patched

import (
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestShutdownKillsWhatANativeWaitIsFor(t *testing.T) {
	helped := false
	green(t, func() {
		greenlet.Spawn(func() error {
			var flush syncshim.Event
			helper := greenlet.Spawn(flush.Wait)
			err := greenlet.Scope(func(members *greenlet.Group) error {
				members.Spawn(func() error {
					var children sync.WaitGroup
					children.Add(1)
					greenlet.Spawn(func() error {
						defer children.Done()
						return timeshim.Sleep(time.Hour)
					})
					children.Wait()
					time.Sleep(moment) // which is no reason to kill the helper
					return nil
				})
				return nil
			})
			flush.Set()
			helped = greenlet.Shield(helper.Join) == nil
			return err
		})
		check(greenlet.WaitIdle())
	}, hub.WithGrace(time.Hour))
	equal(t, "the helper was alive", helped, true)
}
