package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/timeshim"
)

// ErrHostDown is the error of a [Host.Do] whose host was down, or went down before it had finished.
var ErrHostDown = errors.New("sim: the host is down")

// Do runs fn on h, with h's disk, address and environment, and returns its error. If h goes down
// first, so does fn, and Do returns [ErrHostDown]. A caller that is killed or timed out kills fn.
// If the caller's own host goes down, fn goes on, and its error is lost. A panic in fn fails the run.
func (h *Host) Do(fn func() error) error {
	life := h.on("Host.Do").Site()
	if fn == nil {
		panic("sim: Host.Do was given nil; give it a function to run")
	}
	callersLife := core.Current().Site()
	returned := false
	g := h.Spawn(func() error {
		err := fn()
		native.Muted(func() { returned = true })
		if muted(callersLife.IsDown) {
			return nil // an error that nobody takes would fail the run
		}
		return err
	})
	defer g.Kill()
	err := g.Join()
	if _, panicked := errors.AsType[*hub.PanicError](err); panicked && !muted(func() bool { return returned }) {
		core.CurrentHub().Stop(err) // the caller may take it for a host that is not ready, and try again
	}
	if muted(life.IsDown) && errors.Is(err, greenlet.ErrKilled) {
		return fmt.Errorf("%w: %s", ErrHostDown, h.Name())
	}
	return err
}

// Eventually's pauses double from firstPause, until they are one fewestChecks'th of its limit.
const (
	firstPause   = time.Millisecond
	fewestChecks = 100
)

// Eventually calls check until that returns nil: at once, then after pauses that grow to a hundredth
// of limit, and last when limit has passed in virtual time. Then it fails with check's last error.
// It does not interrupt a check, so give one that may hang a timeout of its own.
func Eventually(limit time.Duration, check func() error) error {
	current("Eventually")
	if check == nil {
		panic("sim: Eventually was given nil; give it a check")
	}
	start := timeshim.Now()
	longestPause := max(limit/fewestChecks, 1)
	for pause := min(firstPause, longestPause); ; pause = min(2*pause, longestPause) {
		err := check()
		if err == nil {
			return nil
		}
		left := limit - timeshim.Since(start)
		if left <= 0 {
			return fmt.Errorf("not within %v: %w", limit, err)
		}
		cancelled := timeshim.Sleep(min(pause, left))
		switch {
		case cancelled == nil:
		case core.CurrentHub().Stopping():
			return cancelled // whatever has ended the run is its failure
		default:
			return errors.Join(cancelled, err)
		}
	}
}
