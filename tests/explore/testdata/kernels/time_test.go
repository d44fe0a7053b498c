package kernels

import (
	"context"
	"testing"
	"time"
)

// A sleep stands in for a wait, and the sender is slower than that.
func sleepForSender(t *testing.T, fixed bool) {
	results := make(chan int, 1)
	sent := make(chan struct{})
	go func() {
		results <- 1
		close(sent)
	}()
	time.Sleep(time.Millisecond)
	if fixed {
		<-sent
	}
	if len(results) == 0 {
		t.Error("nothing has been sent")
	}
}

// A timeout leaves a sender with no receiver.
func abandonedSender(t *testing.T, fixed bool) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	results := make(chan int, room(fixed))
	go func() { results <- 1 }()
	select {
	case <-results:
	case <-ctx.Done():
	}
}

// A timer's function runs although Stop was called, and closes the channel again.
func stoppedTooLate(_ *testing.T, fixed bool) {
	done := make(chan struct{})
	timer := time.AfterFunc(time.Millisecond, func() { close(done) })
	if timer.Stop() || !fixed {
		close(done)
	}
}

func TestBugSleepForSender(t *testing.T)   { sleepForSender(t, buggy) }
func TestFixedSleepForSender(t *testing.T) { sleepForSender(t, fixed) }

func TestBugAbandonedSender(t *testing.T)   { abandonedSender(t, buggy) }
func TestFixedAbandonedSender(t *testing.T) { abandonedSender(t, fixed) }

func TestBugStoppedTooLate(t *testing.T)   { stoppedTooLate(t, buggy) }
func TestFixedStoppedTooLate(t *testing.T) { stoppedTooLate(t, fixed) }
