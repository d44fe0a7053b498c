package kernels

import (
	"context"
	"sync"
	"testing"
)

// room is the capacity of a channel whose cure is a buffer.
func room(fixed bool) int {
	if fixed {
		return 1
	}
	return 0
}

// Two callers both find a channel open, and close it.
func doubleClose(_ *testing.T, fixed bool) {
	done := make(chan struct{})
	stop := func() {
		select {
		case <-done:
		default:
			close(done)
		}
	}
	if fixed {
		stop = sync.OnceFunc(stop)
	}
	var wg sync.WaitGroup
	wg.Go(stop)
	wg.Go(stop)
	wg.Wait()
}

// A send that does not wait comes before its receiver does.
func droppedWake(_ *testing.T, fixed bool) {
	wake := make(chan struct{}, room(fixed))
	go func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}()
	<-wake
}

// A select finds both a result and the end, and takes the end.
func selectOrder(t *testing.T, fixed bool) {
	results := make(chan int, 1)
	done := make(chan struct{})
	go func() {
		results <- 1
		close(done)
	}()
	select {
	case <-results:
	case <-done:
		if !fixed || len(results) == 0 {
			t.Error("the result was dropped")
		}
	}
}

// Only the first of two answers is received.
func firstAnswer(_ *testing.T, fixed bool) {
	answers := make(chan int, room(fixed))
	for i := range 2 {
		go func() { answers <- i }()
	}
	<-answers
}

// A producer looks at its context, and the consumer leaves before the send.
func cancelledSend(_ *testing.T, fixed bool) {
	ctx, cancel := context.WithCancel(context.Background())
	items := make(chan int)
	go func() {
		var giveUp <-chan struct{}
		if fixed {
			giveUp = ctx.Done()
		}
		if ctx.Err() == nil {
			select {
			case items <- 1:
			case <-giveUp:
			}
		}
	}()
	cancel()
}

// A send holds a lock that its receiver needs first.
func sendUnderLock(_ *testing.T, fixed bool) {
	var mu sync.Mutex
	events := make(chan int, room(fixed))
	go func() {
		mu.Lock()
		defer mu.Unlock()
		events <- 1
	}()
	mu.Lock()
	mu.Unlock()
	<-events
}

func TestBugDoubleClose(t *testing.T)   { doubleClose(t, buggy) }
func TestFixedDoubleClose(t *testing.T) { doubleClose(t, fixed) }

func TestBugDroppedWake(t *testing.T)   { droppedWake(t, buggy) }
func TestFixedDroppedWake(t *testing.T) { droppedWake(t, fixed) }

func TestBugSelectOrder(t *testing.T)   { selectOrder(t, buggy) }
func TestFixedSelectOrder(t *testing.T) { selectOrder(t, fixed) }

func TestBugFirstAnswer(t *testing.T)   { firstAnswer(t, buggy) }
func TestFixedFirstAnswer(t *testing.T) { firstAnswer(t, fixed) }

func TestBugCancelledSend(t *testing.T)   { cancelledSend(t, buggy) }
func TestFixedCancelledSend(t *testing.T) { cancelledSend(t, fixed) }

func TestBugSendUnderLock(t *testing.T)   { sendUnderLock(t, buggy) }
func TestFixedSendUnderLock(t *testing.T) { sendUnderLock(t, fixed) }
