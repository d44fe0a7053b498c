package sim

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sim/explore"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// Option configures [Run], [Search] and [Explore], which fail on an invalid one.
type Option func(*config)

type config struct {
	firstSeed  uint64
	seeds      int
	stepLimit  int
	doubleRun  bool
	traceTo    io.Writer
	timeline   string // a path
	allEvents  bool   // keep every event, for the process that started this one
	hubOptions []hub.Option
	disk       DiskModel

	preemption bool
	replayed   explore.Replay // what the command of a replay says of its one seed
	ownProcess bool           // this process makes only one run
	deadline   time.Time      // the test's, or zero
}

func configure(opts []Option) (*config, error) {
	c := &config{firstSeed: 1, seeds: 100, stepLimit: 1_000_000, timeline: os.Getenv(timelineVariable)}
	for _, apply := range opts {
		if apply == nil {
			return nil, errors.New("sim: an Option is nil; leave it out")
		}
		apply(c)
	}
	if c.seeds < 1 || c.stepLimit < 1 {
		return nil, fmt.Errorf("sim: %d seeds of %d steps; give WithSeeds and WithStepLimit a count of 1 or more", c.seeds, c.stepLimit)
	}
	if c.disk != StrictDisk && c.disk != Ext4Disk {
		return nil, fmt.Errorf("sim: there is no disk model %d; give WithDisk StrictDisk or Ext4Disk", c.disk)
	}
	if err := simruntime.CheckPatch(); err != nil {
		return nil, err
	}
	if simruntime.Available() {
		return c, simruntime.CheckEntropy()
	}
	if c.preemption {
		return nil, errors.New("sim: WithPreemption needs a patched build on Linux; use `go tool greenhub` in place of `go`")
	}
	return c, nil
}

func (c *config) keepsEvents() bool { return c.doubleRun || c.timeline != "" || c.allEvents }

func (c *config) replay(seed uint64) explore.Replay {
	replay := c.replayed
	replay.Seed = seed
	return replay
}

// WithPreemption makes the run a model of ordinary Go, and not of a hub. The seed may switch any goroutine
// or greenlet at each lock, channel, select, WaitGroup, Cond, atomic, context and go statement, and a timer
// may fire while others are ready, up to 10 ms late. The run also fails with [ErrLeak], and under -race
// the detector sees only the program's own synchronisation. [Search] and [Explore] shrink a failure to the
// fewest switches and faults that give it. It needs a patched build. The functions of sync/atomic, unlike
// the methods of its types, switch only under -race.
func WithPreemption() Option { return func(c *config) { c.preemption = true } }

// WithSeeds sets how many seeds [Search] and [Explore] try. The default is 100.
func WithSeeds(n int) Option { return func(c *config) { c.seeds = n } }

// WithFirstSeed sets the seed that [Search] and [Explore] count up from. The
// default is 1, so every run of a test tries the same seeds.
func WithFirstSeed(seed uint64) Option { return func(c *config) { c.firstSeed = seed } }

// WithDoubleRun makes [Search] and [Explore] run each seed twice, and fail with
// [ErrNondeterministic] if the events or the outcome differ. What programs print is not compared.
func WithDoubleRun() Option { return func(c *config) { c.doubleRun = true } }

// WithStepLimit sets how many times greenlets and callbacks may run before the
// run fails with [ErrStepLimit]. The default is 1,000,000. Under [WithPreemption] a run may also
// have ten synchronisations for each of those.
func WithStepLimit(n int) Option { return func(c *config) { c.stepLimit = n } }

// WithTrace writes every event to w as it happens, a line each. w must not park.
// Where [Explore] runs seeds in processes of their own, they come at its end.
func WithTrace(w io.Writer) Option { return func(c *config) { c.traceTo = w } }

// WithTimeline writes a picture of the run to a file that ui.perfetto.dev opens, with
// a track for each host, and its messages and faults. Of several seeds it shows the one
// that fails, or else the last. The variable GREENHUB_TIMELINE does the same.
func WithTimeline(path string) Option { return func(c *config) { c.timeline = path } }

// WithHubOptions passes options to the hub, such as its baton. The clock and the
// strictness about deadlock stay the simulation's. An error handler given here
// takes the errors that would otherwise fail the run.
func WithHubOptions(opts ...hub.Option) Option {
	return func(c *config) { c.hubOptions = append(c.hubOptions, opts...) }
}
