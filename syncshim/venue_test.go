package syncshim_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// venues are the places where a call can run: two hubs, and plain goroutines.
type venues [3]*hub.Hub // the last is nil

// eachVenues runs body with two idle hubs, on each baton. Deadlock is strict,
// so only their Holds keep them alive.
func eachVenues(t *testing.T, body func(*testing.T, venues)) {
	for _, baton := range batons {
		t.Run(baton.String(), func(t *testing.T) {
			limitTime(t)
			body(t, venues{startHub(t, baton), startHub(t, baton), nil})
		})
	}
}

func startHub(t *testing.T, baton hub.Baton) *hub.Hub {
	var stop syncshim.Event
	started, ended := make(chan *hub.Hub, 1), make(chan error, 1)
	go func() {
		ended <- hub.Run(func() error {
			defer hub.Current().Hold()()
			started <- hub.Current()
			return stop.Wait()
		}, hub.WithBaton(baton), hub.WithStrictDeadlock())
	}()
	t.Cleanup(func() {
		stop.Set()
		wantErr(t, "Run", <-ended, nil)
	})
	return <-started
}

// job is a function running at a venue.
type job struct {
	kill func()
	done chan error
}

// start returns once fn is sure to run. A plain goroutine cannot be killed, so
// it gets a context to cancel.
func (v venues) start(venue int, fn func() error) job {
	done := make(chan error, 1)
	if v[venue] == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		entered := make(chan struct{})
		go func() { done <- greenlet.WithContext(ctx, func() error { close(entered); return fn() }) }()
		<-entered
		return job{func() { cancel(hub.ErrKilled) }, done}
	}
	entered := make(chan *greenlet.Greenlet, 1)
	if err := v[venue].Post(func() {
		greenlet.Spawn(func() error {
			entered <- greenlet.Current()
			done <- fn()
			return nil
		})
	}); err != nil {
		panic(err)
	}
	return job{(<-entered).Kill, done}
}

// until spins, which is brief: it waits only for a running call to park.
func until(condition func() bool) {
	for !condition() {
		runtime.Gosched()
	}
}

func TestSetReleaseCloseAndKillCrossThreads(t *testing.T) {
	eachVenues(t, func(t *testing.T, v venues) {
		for waiter := range v {
			for waker := range v {
				var (
					e     syncshim.Event
					s     syncshim.Semaphore
					q     syncshim.Queue[int]
					c     syncshim.Channel[int]
					plain int // the race detector checks that waking orders memory
				)
				waiting := v.start(waiter, func() error {
					wantErr(t, "Wait", e.Wait(), nil)
					wantEqual(t, "what was written before Set", plain, 1)
					wantErr(t, "Acquire", s.Acquire(), nil)
					wantErr(t, "Get", errorOf(q.Get()), syncshim.ErrClosed)
					return c.Put(1)
				})
				wakeFrom := func(parked func() int, wake func()) {
					until(func() bool { return parked() == 1 })
					<-v.start(waker, func() error { wake(); return nil }).done
				}
				wakeFrom(e.Waiting, func() { plain = 1; e.Set() })
				wakeFrom(s.Waiting, s.Release)
				wakeFrom(q.Waiting, q.Close)
				wakeFrom(c.Waiting, waiting.kill)
				wantErr(t, "Put", <-waiting.done, hub.ErrKilled)
			}
		}
	})
}
