// Package entries has each way in which code comes to run in a hub, or does not.
package entries

import (
	"context"
	"iter"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

var ch chan int

func literals(t *testing.T, h *hub.Hub, g *greenlet.Greenlet, c *cluster.Cluster[int]) {
	<-ch
	hub.Run(func() error { <-ch; return nil })               // want `greenlet code: hub.Run\)`
	hub.Run(nil, hub.WithErrorHandler(func(error) { <-ch })) // want `hub.WithErrorHandler`
	h.Do(func() error { <-ch; return nil })                  // want `hub.Hub.Do`
	h.Post(func() { <-ch })                                  // want `a callback cannot wait, so spawn a greenlet, and there use hub.Recv .*hub.Hub.Post`
	g.Link(func(*greenlet.Greenlet) { <-ch })                // want `greenlet.Greenlet.Link`
	hubtest.Run(t, func() { <-ch })                          // want `hubtest.Run`
	sim.Explore(t, func() error { <-ch; return nil })        // want `sim.Explore`
	timeshim.AfterFunc(0, func() { <-ch })                   // want `timeshim.AfterFunc`
	c.Send(0, func(*cluster.Node[int]) { <-ch })             // want `cluster.Cluster.Send`
	go hub.Run(func() error { <-ch; return nil })            // want `hub.Run`
	hub.Run(nil, hub.WithStallHook(func(hub.Stall) { <-ch }))
	greenlet.Timeout(0, func() error { <-ch; return nil }) // works on a plain goroutine too
}

func spawns(group *greenlet.Group, pool *greenlet.Pool) {
	<-ch                                                                 // want `greenlet code: it calls`
	greenlet.Async(func() (int, error) { return <-ch, nil })             // want `greenlet.Async`
	group.Spawn(func() error { <-ch; return nil })                       // want `greenlet.Group.Spawn`
	pool.Spawn(func() error { <-ch; return nil })                        // want `greenlet.Pool.Spawn`
	greenlet.Map(pool, nil, func(int) (int, error) { return <-ch, nil }) // want `greenlet.Map`
	osshim.HandleSignal(func(os.Signal) error { <-ch; return nil })      // want `osshim.HandleSignal`
}

type worker[T any] struct{ job func() error }

func (w *worker[T]) run() error { return w.step() }

func (w *worker[T]) step() error {
	time.Sleep(1) // want `^time.Sleep stalls the hub; use timeshim.Sleep \(greenlet code: hub.Run → worker.run → worker.step\)$`
	return w.run()
}

func named() error          { <-ch; return nil }                               // want `hub.Run → named`
func generic[T any]() error { <-ch; return nil }                               // want `hub.Run → generic`
func listed() error         { <-ch; return nil }                               // want `startAll → listed`
func stored() error         { <-ch; return nil }                               // want `the value of job → stored`
func factory() func() error { <-ch; return func() error { <-ch; return nil } } // want `hub.Run`
func neverRun() error       { <-ch; return nil }
func start(fn func() error) { hub.Run(func() error { return fn() }) }
func twice(fn func() error) { greenlet.Shield(func() error { fn(); return fn() }) }
func startAll(fns ...func() error) {
	for _, fn := range fns {
		hub.Run(fn)
	}
}

func wrapped(fn func() error) func() error { return func() error { return fn() } }

func newWorker(job func() error) *worker[int] { return &worker[int]{job: job} }

func values(w *worker[int]) {
	hub.Run(w.run)
	hub.Run(named)
	hub.Run(generic[int])
	hub.Run(factory())
	local := func() error { <-ch; return nil } // want `hub.Run`
	hub.Run(local)
	start(func() error { <-ch; return nil }) // want `greenlet code: start\)`
	startAll(nil, listed)
	hub.Run(w.job)
	w.job = stored
	newWorker(func() error { <-ch; return nil })        // want `greenlet code: newWorker\)`
	hub.Run(wrapped(func() error { <-ch; return nil })) // want `hub.Run`
	go wrapped(neverRun)()
}

func numbers() iter.Seq[int] {
	return func(yield func(int) bool) { yield(<-ch) } // want `receive`
}

func offloaded(context.Context) (int, error) { return <-ch, nil }
func detached()                              { <-ch }

type cache struct{ load func() }

func newCache(load func()) *cache { return &cache{load} }
func (c *cache) get()             { c.load() }

func inside(wg *sync.WaitGroup, once *sync.Once) {
	hub.Run(func() error {
		greenlet.Timeout(0, func() error { <-ch; return nil }) // want `receive`
		twice(func() error { <-ch; return nil })               // want `receive`
		once.Do(func() { <-ch })                               // want `receive`
		defer func() { <-ch }()                                // want `receive`
		go func(int) {}(<-ch)                                  // want `receive`
		defer time.Sleep(1)                                    // want `time.Sleep`
		wait := wg.Wait
		wait() // want `sync.WaitGroup.Wait`
		for range numbers() {
		}

		hub.Offload(offloaded)
		hub.Offload(func(context.Context) (int, error) {
			twice(func() error { <-ch; return nil }) // the same helper, off the hub
			newCache(func() { <-ch }).get()          // and the same type
			return <-ch, nil
		})
		newCache(func() {}).get()
		go detached()
		go time.Sleep(1)
		go twice(func() error { <-ch; return nil })
		wg.Go(func() { <-ch })
		monkey.Go(func() { <-ch })
		time.AfterFunc(0, func() { <-ch })
		_ = func() { <-ch }
		adapts()
		return nil
	})
}

func adapts() {
	if hub.Current() == nil {
		time.Sleep(1)
		detached()
	}
}
