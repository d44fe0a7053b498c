package greenlet

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Wait parks until g ends. It fails only if the caller is killed or timed out
// first, which leaves g running. A failure of g's that [Greenlet.Err] has not taken
// by the caller's end goes to the hub's error handler.
func (g *Greenlet) Wait() error { return wait.For(g.task(), "Greenlet.Wait") }

// Join is [Greenlet.Wait], then [Greenlet.Err].
func (g *Greenlet) Join() error {
	if err := wait.Join(g.task(), "Greenlet.Join"); err != nil {
		return err
	}
	return g.Err()
}

// Link runs fn in a new greenlet once g has ended, however it ended. Links and
// joiners are served in the order they came. A link runs even during shutdown,
// if need be already killed. If g's hub has ended, fn runs in the caller's hub, or
// else on a plain goroutine.
func (g *Greenlet) Link(fn func(*Greenlet)) {
	checkFunc("Link", fn != nil)
	g.link(fn)
}

// AfterEnd is [Greenlet.Link] with a way to unlink. stop reports whether it
// kept fn from running, which it can until g ends.
func (g *Greenlet) AfterEnd(fn func(*Greenlet)) (stop func() bool) {
	checkFunc("AfterEnd", fn != nil)
	watch := g.link(fn)
	var stopped atomic.Bool
	return func() bool { return !stopped.Swap(true) && watch.Stop() }
}

// link arranges for fn to run once g has ended, and returns nil if g has ended already.
// If its hub has too, fn runs where the caller does.
func (g *Greenlet) link(fn func(*Greenlet)) *core.Watch {
	h := g.task().Hub()
	body := func() error {
		fn(g)
		return nil
	}
	link := h.NewTask(body)
	watch := g.task().OnEnd(func(*core.Task) { link.StartAnyway(true) })
	if watch != nil {
		return watch
	}
	here := core.CurrentHub()
	started := link.StartAnyway(h == here)
	switch {
	case started:
	case here != nil:
		here.NewTask(body).StartAnyway(true)
	default:
		native.Go(func() { fn(g) })
	}
	return nil
}

// OnReady makes g a [Waitable] that is ready once it has ended. notify is a
// callback: a call that would park fails with [hub.ErrCannotBlock], and a panic goes
// to the hub's error handler.
func (g *Greenlet) OnReady(notify func()) (stop func()) {
	checkFunc("OnReady", notify != nil)
	return g.onEnd(func() { wait.Notify(g.task().Hub(), notify) })
}

func (g *Greenlet) onEnd(notify func()) (stop func()) {
	watch := g.task().OnEnd(func(*core.Task) { notify() })
	if watch == nil {
		notify()
	}
	return func() { watch.Stop() }
}

// KillAll kills all of gs, in order, and then is [JoinAll]. If the caller is
// among them, it is neither killed nor waited for.
func KillAll(gs ...*Greenlet) error {
	if slices.Contains(gs, nil) {
		panic("greenlet: KillAll needs greenlets, not nil")
	}
	caller := Current()
	gs = slices.DeleteFunc(slices.Clone(gs), func(g *Greenlet) bool { return g == caller })
	for _, g := range gs {
		g.task().Claim() // one of another hub may end before JoinAll begins
		defer g.task().Unclaim()
		g.Kill()
	}
	return JoinAll(gs...)
}

// JoinAll parks until all of gs have ended, and returns their failures joined
// by [errors.Join], their own kills left out. If the caller is killed or timed out first,
// it returns that, joined with the failures so far, and leaves the rest running.
func JoinAll(gs ...*Greenlet) error {
	if slices.Contains(gs, nil) {
		panic("greenlet: JoinAll needs greenlets, not nil")
	}
	for _, g := range gs {
		g.task().Claim()
	}
	var cancellation error
	for _, g := range gs {
		cancellation = wait.For(g.task(), "JoinAll")
		if cancellation != nil {
			break
		}
	}
	var failures []error
	for _, g := range gs {
		if g.task().Failure() != nil {
			failures = append(failures, g.Err())
		}
		g.task().Unclaim()
	}
	if len(failures) == 0 {
		return cancellation
	}
	return errors.Join(append(failures, cancellation)...)
}
