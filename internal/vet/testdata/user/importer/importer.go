// Package importer calls other packages, which it knows only by their facts.
package importer

import (
	"sync"

	"example.com/dependency"
	"example.com/user/store"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim/server"
)

var ch chan int

func calls(q *store.Queue[int], mu *sync.Mutex) {
	store.Load()
	store.Each(func() { <-ch })
	store.Start(func() error { <-ch; return nil })                // want `greenlet code: store.Start`
	_ = store.Service{OnStart: func() error { <-ch; return nil }} // want `the value of OnStart`
	_ = server.HTTP{Handler: store.Routes()}                      // want `^store.Routes's result → Load → retry: at store.go`
	hub.Run(store.Load)                                           // want `^store.Load → retry`
	hub.Run(func() error {
		store.Load()                // want `^store.Load → retry: at store.go:16, time.Sleep stalls the hub; use timeshim.Sleep`
		q.Next()                    // want `^store.Queue.Next: .* receive`
		q.Flush()                   // want `q.mu is held while Pause parks`
		store.Fetch()               // want `http.Get`
		store.Each(func() { <-ch }) // want `receive`
		store.Load()                //greenhub:ignore only at start-up
		store.Excused()
		store.Background()
		dependency.Always() // want `^dependency.Always: .*; run it under hub.Offload, or use the patched build`
		dependency.Rarely(false)
		mu.Lock()
		defer mu.Unlock()
		return store.Pause() // want `held while store.Pause parks`
	})
}
