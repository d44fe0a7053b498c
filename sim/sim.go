// Package sim runs a networked program deterministically, so that a concurrency
// bug replays from a seed.
//
//	func TestCluster(t *testing.T) {
//		sim.Explore(t, func() error {
//			sim.NewHost("db", serve)
//			return checkClients()
//		})
//	}
//
// Code on timeshim, netshim, syncshim and netshim/server runs unchanged, on a
// virtual clock and an in-memory network. The seed picks which ready greenlet
// runs, how long packets take and how reads and writes are split, and feeds [Rand].
//
// In a patched build on Linux, so does any Go code: goroutines, channels, locks,
// select, map order, and packages time, net, os, math/rand and crypto/rand all follow
// the seed. docs/testing.md says what is outside the guarantee in each build.
package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/network"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// ErrStepLimit ends a run that seems never to finish. See [WithStepLimit].
var ErrStepLimit = errors.New("sim: step limit reached")

// ErrLeak is the failure, under [WithPreemption], of a run that leaves a goroutine blocked for good.
var ErrLeak = simruntime.ErrLeak

var errTestFailed = errors.New("the test failed")

// Run runs main as the first greenlet of a simulated hub, and returns its error.
//
// The run also fails, at once, on a deadlock ([hub.ErrDeadlock]), at the step
// limit, and on any greenlet's panic or error that nobody takes. Virtual time
// starts at midnight UTC on 1 January 2000, and passes only while every greenlet
// is parked.
func Run(seed uint64, main func() error, opts ...Option) error {
	c, err := configure(opts)
	if err != nil {
		return err
	}
	return c.export(c.simulate(c.replay(seed), main, never))
}

// Rand returns the run's source of randomness, which follows from the seed. It
// panics outside a simulation.
func Rand() *rand.Rand {
	return muted(func() *rand.Rand { return current("Rand").user })
}

// Logf adds a line to the run's events, which a failure shows and a double run
// compares. It panics outside a simulation.
func Logf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	native.Muted(func() {
		s := current("Logf")
		s.note(network.Event{Text: text, Host: s.world.CurrentHost().Name})
	})
}
