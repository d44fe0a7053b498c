package main

import (
	"errors"
	"fmt"
	"time"
)

// A job does n operations, where n is a multiple of 100, and fails if any went
// wrong. By the job's name, one operation is:
//
//	switch    one of two tasks gives way to the other
//	spawn     a task is started and joined, among a hundred
//	queue     an item reaches a waiting task through a queue of one
//	timers    a callback is scheduled and run 100 ms later, so judge it by CPU
//	timeout   a call returns well within its time limit
//	buffered  a task sends to a buffered channel and receives the item back
//	mutex     one of four tasks locks and unlocks their mutex
type job func(n int) error

const (
	spawnBatch = 100
	longEnough = time.Minute // a limit that no job reaches
)

var (
	errEarly     = errors.New("a timer fired early")
	errOutOfTurn = errors.New("a task ran out of turn")
)

// timerDelay scatters timers over 10 ms, late enough that they pile up before any fires.
func timerDelay(i int) time.Duration {
	return 100*time.Millisecond + time.Duration(i*617%1000)*10*time.Microsecond
}

func checkCount(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("counted %d %s, want %d", got, what, want)
	}
	return nil
}

// checkMarks checks that each task of a batch left the round's number in its slot.
func checkMarks(marks *[spawnBatch]int, round int) error {
	for task, mark := range marks {
		if mark != round {
			return fmt.Errorf("task %d was joined before it ran", task)
		}
	}
	return nil
}
