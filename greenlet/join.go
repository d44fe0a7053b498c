package greenlet

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sched"
)

// Wait parks until g ends. It fails only if the caller is killed or timed out
// first, which leaves g running.
func (g *Greenlet) Wait() error { return g.task().Wait("Greenlet.Wait") }

// Join is [Greenlet.Wait], then [Greenlet.Err].
func (g *Greenlet) Join() error {
	if err := g.task().Wait("Greenlet.Join"); err != nil {
		return err
	}
	return g.Err()
}

// Link runs fn in a new greenlet once g has ended, however it ended. Links and
// joiners are served in the order they came. A link runs even during shutdown,
// though already killed. If g's hub has ended, fn runs in the caller's hub, or
// else on a plain goroutine.
func (g *Greenlet) Link(fn func(*Greenlet)) {
	if fn == nil {
		panic("greenlet: Link needs a function, not nil")
	}
	g.task().Link(func() { fn(g) })
}

// AfterEnd is [Greenlet.Link] with a way to unlink. stop reports whether it
// kept fn from running, which it can until g ends.
func (g *Greenlet) AfterEnd(fn func(*Greenlet)) (stop func() bool) {
	if fn == nil {
		panic("greenlet: AfterEnd needs a function, not nil")
	}
	watch := g.task().Link(func() { fn(g) })
	var stopped atomic.Bool
	return func() bool { return !stopped.Swap(true) && watch.Stop() }
}

// OnReady makes g a [Waitable] that is ready once it has ended.
func (g *Greenlet) OnReady(notify func()) (stop func()) {
	if notify == nil {
		panic("greenlet: OnReady needs a function, not nil")
	}
	watch := g.task().OnEnd(func(*sched.Task) { notify() })
	if watch == nil {
		notify()
	}
	return func() { watch.Stop() }
}

// KillAll kills all of gs, in order, and then is [JoinAll]. If the caller is
// among them, it is spared and not waited for.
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
// by [errors.Join], kills left out. If the caller is killed or timed out first,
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
		if cancellation = g.task().Wait("JoinAll"); cancellation != nil {
			break
		}
	}
	var failures []error
	for _, g := range gs {
		if !g.Dead() {
			g.task().Unclaim()
		}
		if err := g.Err(); err != nil && !sched.IsKill(err) {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return cancellation
	}
	return errors.Join(append(failures, cancellation)...)
}
