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
	if len(remotes) == 1 || c.protocol != transport.TCP || c.FallbackDelay < 0 {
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
	var rival fallback
	stopTimer := startFallback(cmp.Or(c.FallbackDelay, defaultFallbackDelay), func() {
		if !rival.claim() {
			return
		}
		defer rival.end()
		if rival.stream, _ = c.inTurn(racing, others); rival.stream != nil {
			finish()
		}
	})
	stream, err := c.inTurn(racing, preferred)
	stopTimer()
	if err != nil && interrupted(err) {
		wait.Retract(core.Current()) // the rival may have won; if not, we fail below
	}

	if started := !rival.claim(); started {
		rival.wait(finish, err == nil)
	} else if err != nil && interruption(ctx) == nil {
		rival.stream, _ = c.inTurn(ctx, others)
	}

	if err == nil {
		if rival.stream != nil {
			_ = rival.stream.Close() // a dead heat; nothing was sent on it
		}
		return stream, nil
	}
	if rival.stream != nil {
		return rival.stream, nil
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
	timer := h.NewTimer(core.Current().Site(), func() { wait.Finish(h, "fallback dial", func() error { dial(); return nil }) })
	timer.Reset(delay)
	return timer.Stop
}

// A fallback is the second runner in a race.
type fallback struct {
	stream transport.Stream // the claimant's until end

	mu      native.Mutex
	claimed bool
	ended   bool
	waiter  *core.Waiter
}

// claim reports whether the caller is the first to take the fallback on.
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
		if w, running := f.enlist(); !running || w.Park("Dial", core.Outside, time.Time{}) == nil {
			return
		}
		wait.Retract(core.Current()) // the fallback may still succeed
	}
	stop()
	if w, running := f.enlist(); running {
		_ = w.Park("Dial", core.Shielded, time.Time{}) // cannot fail
	}
}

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
