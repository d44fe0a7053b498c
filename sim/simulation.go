package sim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/sim/disk"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/network"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// simulation is one run. Its greenlets own it.
type simulation struct {
	clock       *hubtest.Clock
	order, user *rand.Rand
	world       *network.World
	sealed      *simruntime.World   // nil unless the standard library is simulated too
	freedom     *simruntime.Freedom // nil without WithPreemption
	trace       *trace
	chaos       chaos

	steps, stepLimit int
	testFailed       func() bool
}

// never is the testFailed of a run that belongs to no test.
func never() bool { return false }

// The seed feeds separate streams, so that a draw added to one part of a
// program does not reshuffle the rest.
const (
	orderStream = iota + 1
	networkStream
	userStream
	strategyStream
	chaosStream
)

func stream(seed, which uint64) *rand.Rand {
	const spread = 0x9e3779b97f4a7c15 // odd, so that neighbouring seeds stay distinct and look unrelated
	return rand.New(rand.NewPCG(seed*spread, which*spread))
}

// oneAtATime keeps two simulations of a patched build from meeting at a global's lock.
var oneAtATime sync.Mutex

// momentsPerStep turns the limit on steps into one on synchronisations.
const momentsPerStep = 10

// closeWait is how long a run waits for its hub to end the last goroutines.
const closeWait = 5 * time.Second

// simulate runs one seed in this process. It also fails if testFailed turns true.
func (c *config) simulate(replay explore.Replay, main func() error, testFailed func() bool) outcome {
	seed := replay.Seed
	s := &simulation{
		clock:      hubtest.NewClock(),
		order:      stream(seed, orderStream),
		user:       rand.New(mutedSource{stream(seed, userStream)}),
		trace:      &trace{complete: c.keepsEvents(), out: c.traceTo},
		chaos:      chaos{seed: seed, allowed: replay.Faults, cuts: map[[2]*Host]int{}},
		stepLimit:  c.stepLimit,
		testFailed: testFailed,
	}
	s.world = network.NewWorld(stream(seed, networkStream), s.note)
	s.world.SetDiskModel(disk.Model(c.diskFor(replay)))
	if c.ownProcess {
		s.world.SilenceHosts()
		s.trace.printsHosts = true
	}

	if c.preemption {
		s.freedom = &simruntime.Freedom{
			Replay: replay, Random: stream(seed, strategyStream), InStandard: c.ownProcess,
			MomentLimit: min(c.stepLimit, math.MaxInt/momentsPerStep) * momentsPerStep, Endless: ErrStepLimit,
		}
	}

	opts := s.hubOptions(seed, c.hubOptions)
	willRun := main != nil && core.CurrentHub() == nil // otherwise hub.Run reports the misuse
	if willRun && simruntime.Available() {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		program := main
		main = func() error { return s.sealed.Main(program) }
	}
	err := hub.Run(main, opts...)
	abandoned := errors.Is(err, hub.ErrShutdownTimeout)
	if s.sealed != nil && !abandoned {
		s.sealed.Closed(closeWait)
	}
	// t.Fatal ends a greenlet, or a goroutine for which others then wait in vain.
	sealedDeadlock := s.sealed != nil && errors.Is(err, hub.ErrDeadlock)
	fatal := !abandoned && (errors.Is(err, hub.ErrGoexit) || sealedDeadlock)
	if (err == nil || fatal) && testFailed() {
		err = errTestFailed // the test has printed the reason itself
	}
	var course explore.Course
	if s.sealed != nil {
		course, err = s.sealed.Course(err)
	}
	o := s.trace.outcome(err)
	o.Course = course
	o.replay = replay
	o.failedTestHere = testFailed()
	o.Faults = s.chaos.begun
	return o
}

// hubOptions returns the options for the run's hub. The user's come after the defaults, which
// they may override, and before those that make the hub a simulated one.
func (s *simulation) hubOptions(seed uint64, users []hub.Option) []hub.Option {
	defaults := []hub.Option{
		engine.Option[hub.Option](func(hc *engine.Config) { hc.Core.ErrorHandler = failSeed{} }),
	}
	simulated := engine.Option[hub.Option](func(hc *engine.Config) {
		hc.Clock = s.clock
		hc.World.Network = s.world
		hc.Simulate = func(h *core.Hub, base *world.Virtual) core.World {
			schedule := network.NewSchedule(h, base, s)
			if !simruntime.Available() {
				return schedule
			}
			s.sealed = simruntime.New(h, schedule, s.world, seed)
			if s.freedom != nil {
				s.sealed.Free(*s.freedom)
			}
			return s.sealed
		}
		hc.Core.StrictDeadlock = true
		hc.Core.StopOnGoexit = true
		hc.Core.Sealed = simruntime.Available()
		hc.Core.MicrotaskHook = countingSteps(hc.Core.MicrotaskHook)
		hc.Inspect.Simulation = fmt.Sprint("the simulation of seed ", seed)
	})
	return slices.Concat(defaults, users, []hub.Option{simulated})
}

// countingSteps wraps a microtask hook so that each microtask counts as a step. Otherwise
// an endless chain of them would escape the step limit.
func countingSteps(hook func(pending int)) func(int) {
	return func(pending int) {
		network.ScheduleOf(core.Current()).Step(nil)
		if hook != nil {
			hook(pending)
		}
	}
}

func (s *simulation) Pick(n int) int { return s.order.IntN(n) }

func (s *simulation) Step(t *core.Task, failed bool) error {
	if failed || muted(s.testFailed) {
		s.trace.markFailure()
	}
	preempted := s.sealed != nil && s.sealed.Preempted
	if !preempted {
		s.steps++
	}
	e := event{Step: s.steps, At: s.clock.Elapsed(), Resumes: true}
	e.Host = s.world.Hosts()[0].Name
	if t != nil {
		e.Greenlet = t.ID()
		e.Name = t.Name()
		e.Text = t.State().Reason
		e.Host = s.world.HostOf(t).Name
		if e.Name == "" && s.sealed != nil {
			e.Name = s.sealed.Origin(t)
		}
	}
	s.trace.add(e)
	// After the limit, the killed greenlets get as many steps again to unwind.
	if preempted || s.steps%(s.stepLimit+1) != 0 {
		return nil
	}
	if s.freedom != nil && s.steps == s.stepLimit+1 {
		s.sealed.FailAtLimit(fmt.Sprint(s.stepLimit, " steps"))
		return nil
	}
	err := fmt.Errorf("%w: %d steps in %v of virtual time; look for a loop that never ends or that yields while it waits for time to pass, or raise WithStepLimit",
		ErrStepLimit, s.stepLimit, e.At)
	if s.sealed != nil {
		err = fmt.Errorf("%w. A ticker may be hiding a deadlock; %s", err, inspect.Of(core.CurrentHub()).Stacks())
	}
	return err
}

func (s *simulation) note(e network.Event) {
	s.trace.add(event{Event: e, Step: s.steps, At: s.clock.Elapsed()})
}

func current(caller string) *simulation {
	schedule := network.ScheduleOf(core.Current())
	if schedule == nil {
		panic("sim: " + caller + " called outside a simulation; call it from a greenlet under sim.Run or sim.Explore")
	}
	return schedule.Director.(*simulation)
}

func currentWorld(caller string) *network.World { return current(caller).world }
