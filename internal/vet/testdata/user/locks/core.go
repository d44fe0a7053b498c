package locks

import (
	"sync"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/osshim"
)

func scopesWaitersAndFiles(w hub.Waiter, file *osshim.File) {
	var mu sync.Mutex
	greenlet.Spawn(func() error {
		mu.Lock()
		file.Write(nil)
		file.WriteAt(nil, 0)
		w.ParkWith("", nil, hub.ParkOptions{}) // want `held while hub.Waiter.ParkWith parks`
		mu.Unlock()
		mu.Lock()
		defer mu.Unlock()
		return greenlet.LimitedScope(1, func(*greenlet.Pool) error { // want `held while greenlet.LimitedScope parks`
			time.Sleep(1) // want `time.Sleep`
			return nil
		})
	}).OnReady(func() { time.Sleep(1) }) // want `a callback cannot wait`
}
