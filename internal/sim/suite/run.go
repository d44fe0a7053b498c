package suite

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// stallLimit is how long one goroutine may run, in real time, with no chance for a switch.
const stallLimit = 10 * time.Second

// A Simulation is one run with ordinary Go's freedom.
type Simulation struct {
	Replay     explore.Replay
	StepLimit  int
	StallLimit time.Duration
	Stalled    func(inspect.Stall) // a plain goroutine calls it
	Main       func() error
}

// Simulate makes such a run.
type Simulate func(Simulation) error

// A report is what a seed's process hands back.
type report struct {
	explore.Course
	Failure      string // empty if the run passed, or the test has printed why it did not
	NotSimulated string // the reason, if the run says nothing of the test
	Doubt        string // the reason that it would say nothing if it skipped, or failed with no switch or fault
}

// A run is the life of a seed's process.
type run struct {
	Settings
	simulate Simulate
	world    *simruntime.World
	report   report

	testBegun, testEnded bool
}

// whole simulates program, which initialises the packages and calls the test binary's main.
func (r *run) whole(program func()) {
	native.SetDaemon(true) // a check for leaks must not find this goroutine
	replay, err := process.OwnReplay()
	exitIf(err)
	main := func() error {
		r.world = simruntime.Current()
		r.world.SetWhole(simruntime.Whole{TimeLimit: r.TimeLimit, End: r.end, Refused: r.refused, Differs: r.doubt})
		program()
		return nil
	}
	err = r.simulate(Simulation{replay, r.StepLimit, stallLimit, stalled, main})
	exitIf(errors.Join(errors.New("the simulation has ended before the test"), err))
}

func (r *run) beginTest() (deadline time.Time, end func()) {
	r.testBegun = true
	native.Muted(func() {
		r.world.SpareLiving()
		deadline = r.world.Deadline()
	})
	return deadline, func() { native.Muted(r.endTest) }
}

func (r *run) endTest() {
	if !r.world.HasFailed() {
		r.world.CheckLeaks()
	}
	r.testEnded = true
}

// refused allows for packages that try a call as they are initialised, and manage without it.
func (r *run) refused(reason string) {
	if r.testBegun && !r.testEnded {
		r.report.NotSimulated = cmp.Or(r.report.NotSimulated, reason)
	} else {
		r.doubt(reason)
	}
}

func (r *run) doubt(reason string) { r.report.Doubt = cmp.Or(r.report.Doubt, reason) }

func (r *run) end(err error) {
	exit, exited := errors.AsType[*simruntime.Exit](err)
	afterTest := exited && r.testEnded
	printed := afterTest && r.world.HasFailed()
	if afterTest && exit.Code == 0 {
		err = nil
	}
	r.report.Course, err = r.world.Course(err)
	if err != nil && !printed {
		r.report.Failure = err.Error()
	}
	if errors.Is(err, simruntime.ErrIntrusion) {
		r.report.NotSimulated = "something outside the simulation, such as a signal or a real file, wakes it"
	}
	reply(r.report)
}

func stalled(s inspect.Stall) {
	reply(report{NotSimulated: fmt.Sprintf("a goroutine ran for %v with no synchronisation at which to switch it, at %s", stallLimit, s.Location)})
}

func reply(r report) {
	exitIf(process.Reply(r))
	os.Exit(0)
}
