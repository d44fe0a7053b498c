package errlog

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
)

const (
	// callTimeout is how long do waits, and how long a call runs before it is stuck.
	callTimeout = 100 * time.Millisecond
	// flushTimeout is how long a call runs before flush gives up on it.
	flushTimeout = time.Second
	// mostQueued bounds the memory behind a call that never returns.
	mostQueued = 10_000
)

// queue makes calls that may never return, one at a time and in order, on a
// goroutine that lives only while there are any.
type queue struct {
	mu    native.Mutex
	calls ring.Queue[call] // the first is under way
	since time.Time        // when it became the first
}

type call struct {
	fn   func()
	done chan struct{}
}

// do queues fn, and reports whether it ended in time. Behind a stuck call it
// does not wait at all, so that call costs its callers one delay between them.
func (q *queue) do(fn func()) bool {
	c := call{fn, make(chan struct{})}
	q.mu.Lock()
	idle := q.calls.Len() == 0
	if idle {
		q.since = time.Now()
	}
	stuck := !idle && time.Since(q.since) >= callTimeout
	if !stuck || q.calls.Len() < mostQueued {
		q.calls.Push(c)
	}
	q.mu.Unlock()
	if idle {
		go q.run(c)
	}
	return !stuck && c.await(callTimeout)
}

// run makes c, the first call. The next gets a new goroutine, since c may end this one.
func (q *queue) run(c call) {
	defer func() {
		var next call
		q.mu.Lock()
		q.calls.Pop()
		if q.calls.Len() > 0 {
			next = *q.calls.At(0)
			q.since = time.Now()
		}
		q.mu.Unlock()
		close(c.done)
		if next.fn != nil {
			go q.run(next)
		}
	}()
	c.fn()
}

// flush waits until the queue is empty, or one call has run for flushTimeout.
func (q *queue) flush() {
	for {
		q.mu.Lock()
		if q.calls.Len() == 0 {
			q.mu.Unlock()
			return
		}
		first := *q.calls.At(0)
		left := flushTimeout - time.Since(q.since)
		q.mu.Unlock()
		if !first.await(left) {
			return
		}
	}
}

func (c call) await(limit time.Duration) (done bool) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-c.done:
	case <-timer.C:
	}
	select { // both may be ready
	case <-c.done:
		return true
	default:
		return false
	}
}
