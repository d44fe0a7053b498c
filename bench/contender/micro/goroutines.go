package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// goroutineJobs is plain Go, which a patched build can also run in a hub.
var goroutineJobs = map[string]job{
	"switch":   func(n int) error { return pingPongOverChannels(n, 0) },
	"spawn":    spawnGoroutines,
	"queue":    func(n int) error { return pingPongOverChannels(n, 1) },
	"timers":   fireGoTimers,
	"timeout":  cancelContextTimeouts,
	"buffered": sendAndReceive,
	"mutex":    shareMutex,
}

func pingPongOverChannels(n, capacity int) error {
	ping := make(chan int, capacity)
	pong := make(chan int, capacity)
	var partner sync.WaitGroup
	defer partner.Wait()
	defer close(ping)
	partner.Go(func() {
		for turn := range ping {
			pong <- turn
		}
	})
	for turn := range n / 2 {
		ping <- turn
		if <-pong != turn {
			return errOutOfTurn
		}
	}
	return nil
}

func spawnGoroutines(n int) error {
	var marks [spawnBatch]int
	var batch sync.WaitGroup
	for i := range n / spawnBatch {
		round := i + 1
		batch.Add(spawnBatch)
		for task := range spawnBatch {
			go func() {
				marks[task] = round
				batch.Done()
			}()
		}
		batch.Wait()
		if err := checkMarks(&marks, round); err != nil {
			return err
		}
	}
	return nil
}

func fireGoTimers(n int) error {
	var early atomic.Bool
	var pending sync.WaitGroup
	pending.Add(n)
	for i := range n {
		due := time.Now().Add(timerDelay(i))
		time.AfterFunc(timerDelay(i), func() {
			if time.Until(due) > 0 {
				early.Store(true)
			}
			pending.Done()
		})
	}
	pending.Wait()
	if early.Load() {
		return errEarly
	}
	return nil
}

func cancelContextTimeouts(n int) error {
	for range n {
		ctx, cancel := context.WithTimeout(context.Background(), longEnough)
		err := ctx.Err()
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func sendAndReceive(n int) error {
	items := make(chan int, 1)
	for item := range n {
		items <- item
		if <-items != item {
			return errOutOfTurn
		}
	}
	return nil
}

func shareMutex(n int) error {
	const tasks = 4
	var mu sync.Mutex
	var all sync.WaitGroup
	count := 0
	for range tasks {
		all.Go(func() {
			for range n / tasks {
				mu.Lock()
				count++
				mu.Unlock()
			}
		})
	}
	all.Wait()
	return checkCount("turns with the mutex", count, n)
}
