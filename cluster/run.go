package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/syncshim"
)

// stallMargin keeps a hub with a short grace from counting as stalled when it is only slow.
const stallMargin = time.Second

// Run starts the hubs, runs main as a greenlet of each, and returns once all have ended. A hub whose
// main has returned nil goes on serving messages until every main has returned.
//
// The cluster stops when a main fails or panics, ctx ends, or [Cluster.Stop] is called:
//
//  1. Every main is killed, with the cause [ErrStopped]; one that has not started never runs.
//     [Node.Serve] answers by draining its server. Messages still flow.
//  2. When every main has returned, messages are refused and the hubs shut down as in [hub.Run].
//
// Run returns the failures joined, earliest first. A stop is no failure, and nor is the end of ctx.
// Step 1 lasts at most Grace plus the hubs' own [hub.WithGrace], in real time. If a main outlasts
// that, or a hub is stalled, the error matches [hub.ErrShutdownTimeout].
//
// In a greenlet Run parks only its caller, and a kill or timeout stops the cluster and is returned.
// A cluster runs once.
func (c *Cluster[S]) Run(ctx context.Context, main func(*Node[S]) error) error {
	switch {
	case ctx == nil || main == nil:
		return errors.New("cluster: Run needs a context and a main function, not nil")
	case len(c.nodes) == 0:
		return errors.New("cluster: Run on a zero Cluster; make one with cluster.New")
	case c.used.Swap(true):
		return errors.New("cluster: Run called twice; make another cluster with cluster.New")
	}
	_, err := wait.Detach("cluster.Run", func(caller context.Context) (struct{}, error) {
		r := &run[S]{Cluster: c, exited: make([]bool, c.Size())}
		r.exits = make(chan outcome, c.Size())
		r.results = make(chan outcome, c.Size())
		if r.startHubs() {
			c.open()
			r.runMains(ctx, caller, main)
		}
		r.endHubs()
		for len(r.results) > 0 { // These are the results of mains that were overdue.
			r.noteResult(<-r.results)
		}
		return struct{}{}, errors.Join(r.failures...)
	})
	if unsent := c.refuseMessages(); unsent > 0 {
		err = errors.Join(err, fmt.Errorf("cluster: the hubs never started, so %d messages were not delivered", unsent))
	}
	return err
}

// A run is one call of Run. It belongs to a plain goroutine, which a stalled hub cannot hold up.
type run[S any] struct {
	*Cluster[S]
	mayEnd   syncshim.Event // It is set when the hubs may end.
	exits    chan outcome   // It gets the outcome of each hub.Run.
	results  chan outcome   // It gets the outcome of each main.
	exited   []bool
	failures []error
}

// An outcome is how one hub, or its main, ended.
type outcome struct {
	index  int
	err    error
	killed bool // err is only the main's own kill.
}

// startHubs reports whether every hub came up.
func (r *run[S]) startHubs() bool {
	for i, n := range r.nodes {
		up := make(chan struct{})
		native.Go(func() {
			err := hub.Run(func() error {
				n.hub = hub.Current()
				release := n.hub.Hold() // A message can always come, so an idle hub is no deadlock.
				defer release()
				close(up)
				return r.mayEnd.Wait()
			}, r.options...)
			r.exits <- outcome{index: i, err: err}
		})
		select {
		case <-up:
		case exit := <-r.exits:
			r.noteExit(exit)
			r.exited = r.exited[:i+1]
			return false
		}
	}
	return true
}

// runMains returns when every main has returned, or has had its time to do so after a stop.
func (r *run[S]) runMains(ctx, caller context.Context, main func(*Node[S]) error) {
	mains := make([]*core.Task, r.Size())
	for i, n := range r.nodes {
		t := (*core.Hub)(n.hub).NewTask(func() error { return main(n) })
		t.SetName("cluster main")
		t.SuppressReport() // Run returns its failure, so the hub need not report it.
		t.OnEnd(func(*core.Task) { r.results <- outcome{index: i, err: t.Err(), killed: t.Failure() == nil} })
		t.Start()
		mains[i] = t
	}
	stop := make(chan struct{})
	stopWatching := r.stopping.OnReady(func() { close(stop) })
	defer stopWatching()

	// Each of these is set to nil once it has fired.
	stopped := stop
	ctxDone := ctx.Done()
	callerDone := caller.Done()
	var overdue <-chan time.Time
	for left := len(mains); left > 0; {
		select {
		case result := <-r.results:
			left--
			r.noteResult(result)
		case exit := <-r.exits:
			r.noteExit(exit)
		case <-ctxDone:
			ctxDone = nil
			r.Stop()
		case <-callerDone:
			callerDone = nil
			r.failures = append(r.failures, context.Cause(caller))
			r.Stop()
		case <-stopped:
			stopped = nil
			overdue = time.After(sum(r.grace, r.hubGrace()))
			for _, t := range mains {
				t.Kill(ErrStopped)
			}
		case <-overdue:
			for i, t := range mains {
				if !t.Dead() {
					r.fail(outcome{index: i, err: fmt.Errorf("main must return once a call fails with ErrKilled: %w", hub.ErrShutdownTimeout)})
				}
			}
			return
		}
	}
}

// endHubs shuts the hubs down, and waits for those that are not stalled.
func (r *run[S]) endHubs() {
	r.Stop()
	r.refuseMessages()
	r.mayEnd.Set()
	overdue := time.After(sum(r.hubGrace(), stallMargin))
	for slices.Contains(r.exited, false) {
		select {
		case exit := <-r.exits:
			r.noteExit(exit)
		case <-overdue:
			r.giveUpOnStalled()
		}
	}
}

// giveUpOnStalled stops waiting for the hubs whose shutdown has not even begun. Once it
// has, hub.Run keeps the time itself.
func (r *run[S]) giveUpOnStalled() {
	for i, exited := range r.exited {
		if !exited && !(*core.Hub)(r.nodes[i].hub).Stopping() {
			err := fmt.Errorf("stalled by code that keeps the baton; move that into hub.Offload: %w", hub.ErrShutdownTimeout)
			r.noteExit(outcome{index: i, err: err})
		}
	}
}

func (r *run[S]) noteResult(result outcome) {
	endedByStop := result.killed && r.stopping.IsSet()
	if result.err != nil && !endedByStop {
		r.fail(result)
	}
}

func (r *run[S]) noteExit(exit outcome) {
	r.exited[exit.index] = true
	if exit.err != nil {
		r.fail(exit)
	}
}

func (r *run[S]) fail(o outcome) {
	r.failures = append(r.failures, fmt.Errorf("cluster: hub %d: %w", o.index, o.err))
	r.Stop()
}

// hubGrace returns what the options make of hub.WithGrace.
func (r *run[S]) hubGrace() time.Duration {
	return engine.Configure(r.options).Core.Grace
}

// sum does not overflow, since the longest duration is a common way to say no limit.
func sum(a, b time.Duration) time.Duration { return a + min(b, math.MaxInt64-a) }
