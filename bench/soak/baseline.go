package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

const (
	heapSlack = 256 << 10 // for the runtime's threads and caches, and those of net/rpc

	// A running hub keeps its queues and tables at the size of their peak.
	heapSlackPerConnection = 128

	warmCrowd = 1024 // more greenlets than a hub keeps coroutines for
)

// Usage is what a process holds.
type Usage struct {
	Goroutines, Descriptors, Heap    int
	Greenlets, Timers, Registrations int // of the caller's hub
}

// A Balance is the usage before some work, and after it.
type Balance struct{ Before, After Usage }

func measure() (Usage, error) {
	descriptors, err := countDescriptors() // before a collection can close any
	runtime.GC()
	runtime.GC() // a sync.Pool takes two to empty
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	u := Usage{Goroutines: runtime.NumGoroutine(), Descriptors: descriptors, Heap: int(memory.HeapAlloc)}
	if h := hub.Current(); h != nil {
		stats := h.Stats()
		u.Greenlets = stats.Greenlets
		u.Timers = stats.Timers
		u.Registrations = stats.Descriptors
	}
	return u, err
}

// settle measures b.After, and fails if it exceeds b.Before. It tries several
// times, because a goroutine is still counted for a while after its last act.
func (b *Balance) settle(slack int) (err error) {
	for pause := time.Millisecond; ; pause *= 2 {
		b.After, err = measure()
		if err != nil {
			return err
		}
		err = b.leaks(slack)
		if err == nil || pause > 500*time.Millisecond {
			return err
		}
		if err := timeshim.Sleep(pause); err != nil {
			return err
		}
	}
}

func (b *Balance) leaks(slack int) error {
	var found []error
	check := func(what string, before, after, slack int) {
		if after > before+slack {
			found = append(found, fmt.Errorf("leak: %s rose from %d to %d", what, before, after))
		}
	}
	check("goroutines", b.Before.Goroutines, b.After.Goroutines, 0)
	check("descriptors", b.Before.Descriptors, b.After.Descriptors, 0)
	check("heap bytes", b.Before.Heap, b.After.Heap, slack)
	check("greenlets", b.Before.Greenlets, b.After.Greenlets, 0)
	check("timers", b.Before.Timers, b.After.Timers, 0)
	check("poller registrations", b.Before.Registrations, b.After.Registrations, 0)
	return errors.Join(found...)
}

// warmRuntime makes Go allocate, ahead of the baseline, what it never frees: its
// poller, and a record for each goroutine of the peak.
func warmRuntime(goroutines int) error {
	before := runtime.NumGoroutine()
	release := make(chan struct{})
	var group sync.WaitGroup
	for range goroutines {
		group.Go(func() { <-release })
	}
	close(release)
	group.Wait()
	for runtime.NumGoroutine() > before {
		time.Sleep(time.Millisecond)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	return errors.Join(r.Close(), w.Close())
}

// warmHub makes the caller's hub acquire what it keeps until it ends: its
// poller's descriptors, and the coroutine baton's full stock of idle coroutines.
func warmHub() error {
	var crowd greenlet.Group
	for range warmCrowd {
		crowd.Spawn(greenlet.Yield)
	}
	if err := crowd.Join(); err != nil {
		return err
	}
	a, b, err := netshim.SocketPair("unix")
	if err != nil {
		return err
	}
	defer a.Close()
	timeshim.AfterFunc(time.Millisecond, func() { b.Close() })
	return netshim.WaitHangup(a)
}
