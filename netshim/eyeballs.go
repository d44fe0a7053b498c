package netshim

import (
	"cmp"
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

const defaultFallbackDelay = 300 * time.Millisecond

// connect reaches one of remotes, racing the two IP versions if there are both.
func (c *dialCall) connect(ctx context.Context, remotes []transport.Addr) (transport.Stream, error) {
	mayRace := len(remotes) > 1 && c.protocol == transport.TCP && c.FallbackDelay >= 0
	if !mayRace {
		return c.inTurn(ctx, remotes)
	}
	var preferred, others []transport.Addr
	for _, remote := range remotes {
		if remote.IP.Is4() == remotes[0].IP.Is4() {
			preferred = append(preferred, remote)
		} else {
			others = append(others, remote)
		}
	}
	if len(others) == 0 {
		return c.inTurn(ctx, preferred)
	}
	return c.race(ctx, preferred, others)
}

// race dials preferred on the caller and, if that is slow, others from a timer: on a greenlet in a
// hub and on a goroutine outside one. The usual quick dial therefore starts nothing. Whichever
// side loses has closed its socket when race returns.
func (c *dialCall) race(ctx context.Context, preferred, others []transport.Addr) (transport.Stream, error) {
	racing, finish := context.WithCancel(ctx)
	defer finish()
	var second fallback
	stopTimer := startFallback(cmp.Or(c.FallbackDelay, defaultFallbackDelay), func() {
		if !second.claim() {
			return
		}
		defer second.end()
		second.stream, _ = c.inTurn(racing, others)
		if second.stream != nil {
			finish()
		}
	})
	stream, err := c.inTurn(racing, preferred)
	stopTimer()
	if err != nil && interrupted(err) {
		wait.Retract(core.Current()) // The fallback may have won. If it has not, we fail below.
	}

	started := !second.claim()
	if started {
		second.wait(finish, err == nil)
	} else if err != nil && interruption(ctx) == nil {
		second.stream, _ = c.inTurn(ctx, others)
	}

	if err == nil {
		if second.stream != nil {
			_ = second.stream.Close() // Both have connected, and nothing was sent on this one.
		}
		return stream, nil
	}
	if second.stream != nil {
		return second.stream, nil
	}
	if stopped := interruption(ctx); stopped != nil {
		return nil, c.failure(preferred[0], stopped)
	}
	return nil, err
}

// startFallback runs dial after delay. Only the race ends it, not a shutdown, which a shielded
// caller outlives.
func startFallback(delay time.Duration, dial func()) (stop func() bool) {
	h := core.CurrentHub()
	if h == nil {
		return native.AfterFunc(delay, dial).Stop
	}
	task := func() error {
		dial()
		return nil
	}
	timer := h.NewTimer(core.Current().Site(), func() { wait.Finish(h, "fallback dial", task) })
	timer.Reset(delay)
	return timer.Stop
}

// A fallback is the dial of the other IP version in a race.
type fallback struct {
	stream transport.Stream // Whoever has claimed the fallback owns this, until end is called.

	mu      native.Mutex
	claimed bool
	ended   bool
	waiter  *core.Waiter
}

// claim reports whether the caller is the first to ask, and so the one to dial.
func (f *fallback) claim() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := !f.claimed
	f.claimed = true
	return first
}

func (f *fallback) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	if f.waiter != nil {
		f.waiter.Wake()
	}
}

// wait returns once the fallback has ended. It calls stop to hurry that along if the race is
// already decided, or when the caller is cancelled.
func (f *fallback) wait(stop func(), decided bool) {
	if !decided {
		w, running := f.enlist()
		if !running {
			return
		}
		if w.Park("Dial", core.Outside, time.Time{}) == nil {
			return
		}
		wait.Retract(core.Current()) // The fallback may still succeed.
	}
	stop()
	if w, running := f.enlist(); running {
		_ = w.Park("Dial", core.Shielded, time.Time{}) // A shielded wait cannot fail.
	}
}

// enlist returns a waiter that end will wake, unless the fallback has ended already.
func (f *fallback) enlist() (w core.Waiter, running bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return w, false
	}
	w = core.Current().NewWaiter()
	f.waiter = &w
	return w, true
}
