package greenlet

import (
	"errors"
	"slices"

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
		g.task().Unclaim()
		if err := g.Err(); err != nil && !sched.IsKill(err) {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return cancellation
	}
	return errors.Join(append(failures, cancellation)...)
}
