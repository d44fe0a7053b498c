package main

import (
	"errors"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// crowd keeps size greenlets alive while they all start, then switch, then
// sleep. It relies on the hub's order: while it yields once, each has one turn.
func crowd(size int) error {
	const switches = 4
	var turns, woken int
	var allWoken, dismissed syncshim.Event
	member := func() error {
		for range 1 + switches {
			turns++
			if err := greenlet.Yield(); err != nil {
				return err
			}
		}
		if err := timeshim.Sleep(time.Millisecond); err != nil {
			return err
		}
		woken++
		if woken == size {
			allWoken.Set()
		}
		return dismissed.Wait() // so that the cost of ending falls in no stage
	}

	watch, err := startWatch()
	if err != nil {
		return err
	}
	members := make([]*greenlet.Greenlet, size)
	for i := range members {
		members[i] = greenlet.Spawn(member)
	}
	if err := errors.Join(greenlet.Yield(), checkCount("starts", turns, size), watch.lap("spawn", size)); err != nil {
		return err
	}
	for range switches {
		if err := greenlet.Yield(); err != nil {
			return err
		}
	}
	if err := errors.Join(checkCount("switches", turns-size, switches*size), watch.lap("switch", switches*size)); err != nil {
		return err
	}
	if err := errors.Join(allWoken.Wait(), watch.lap("timer", size)); err != nil {
		return err
	}
	dismissed.Set()
	return greenlet.JoinAll(members...)
}
