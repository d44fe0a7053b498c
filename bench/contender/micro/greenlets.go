package main

import (
	"errors"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// greenletJobs must run in a hub.
var greenletJobs = map[string]job{
	"switch":  takeTurns,
	"spawn":   spawnGreenlets,
	"queue":   pingPongOverQueues,
	"timers":  fireHubTimers,
	"timeout": finishWithinTimeouts,
}

func takeTurns(n int) error {
	turn := 0
	player := func(side int) *greenlet.Greenlet {
		return greenlet.Spawn(func() error {
			for range n / 2 {
				if turn%2 != side {
					return errOutOfTurn
				}
				turn++
				if err := greenlet.Yield(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return greenlet.JoinAll(player(0), player(1))
}

func spawnGreenlets(n int) error {
	var marks [spawnBatch]int
	batch := make([]*greenlet.Greenlet, spawnBatch)
	for i := range n / spawnBatch {
		round := i + 1
		for task := range batch {
			batch[task] = greenlet.Spawn(func() error {
				marks[task] = round
				return nil
			})
		}
		if err := errors.Join(greenlet.JoinAll(batch...), checkMarks(&marks, round)); err != nil {
			return err
		}
	}
	return nil
}

func pingPongOverQueues(n int) error {
	ping := syncshim.NewQueue[int](1)
	pong := syncshim.NewQueue[int](1)
	partner := greenlet.Spawn(func() error {
		defer pong.Close()
		for range n / 2 {
			turn, err := ping.Get()
			if err != nil {
				return err
			}
			if err := pong.Put(turn); err != nil {
				return err
			}
		}
		return nil
	})
	for turn := range n / 2 {
		if err := ping.Put(turn); err != nil {
			return err
		}
		reply, err := pong.Get()
		if err != nil {
			return err
		}
		if reply != turn {
			return errOutOfTurn
		}
	}
	return partner.Join()
}

func fireHubTimers(n int) error {
	var failure error
	var allFired syncshim.Event
	pending := n
	for i := range n {
		due := timeshim.Now().Add(timerDelay(i))
		timeshim.AfterFunc(timerDelay(i), func() {
			if timeshim.Until(due) > 0 {
				failure = errEarly
			}
			pending--
			if pending == 0 {
				allFired.Set()
			}
		})
	}
	if err := allFired.Wait(); err != nil {
		return err
	}
	return failure
}

func finishWithinTimeouts(n int) error {
	calls := 0
	call := func() error {
		calls++
		return greenlet.Cancelled()
	}
	for range n {
		if err := greenlet.Timeout(longEnough, call); err != nil {
			return err
		}
	}
	return checkCount("calls", calls, n)
}
