package cancel

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// These limit what a cancelled task may still do with the patched standard library's I/O. Both
// hold for one cancellation, however many scopes inside it are cancelled too.
const (
	// AllowedTime is for its deferred calls, and for the replies to writes that were let through.
	AllowedTime = time.Second
	// AllowedCalls is for the calls that cannot be a request, such as a peek.
	AllowedCalls = 100
)

// allowance is what has been spent since a scope was cancelled. The baton's holder owns it.
type allowance struct {
	end   time.Time // zero until time is first needed
	calls int
	// The connections written to while this was the innermost cancelled scope.
	written map[native.Handle]bool
}

func (s *Scope) allowance() *allowance {
	if s.spent == nil {
		s.spent = new(allowance)
	}
	return s.spent
}

// Cancellation is the cancelled scopes around a call. Its methods are for whoever holds the
// task's baton.
type Cancellation struct {
	Cause                error // what the call would fail with
	innermost, outermost *Scope
}

// CancellationAt returns the cancellation of a call whose innermost scope is s, if it has one.
func (k *Stack) CancellationAt(s *Scope) (c Cancellation, cancelled bool) {
	k = k.lockHome(s)
	c.outermost = s.base.outermost
	if c.outermost == nil || c.outermost.depth > s.depth {
		k.mu.Unlock()
		return Cancellation{}, false
	}
	c.Cause = c.outermost.cause
	c.innermost = s
	for c.innermost.cause == nil {
		c.innermost = c.innermost.parent
	}
	k.mu.Unlock()

	// CheckDeadlines looks no further in than the outermost cancelled scope.
	for ; s != c.innermost; s = s.parent {
		if s.limit != nil && k.owner.Reached(s.limit.Deadline) {
			s.limit.Ring()
			c.innermost = s
			break
		}
	}
	return c, true
}

// Entry returns the frame that entered the innermost cancelled scope. A deferred call is
// exempt only if it began inside that.
func (c Cancellation) Entry() native.Frame { return c.innermost.Entry }

// TimeLeft returns what is left of AllowedTime, which starts when it is first asked for. It is
// measured by package time, since a virtual clock would not wait for a real server.
func (c Cancellation) TimeLeft() time.Duration {
	spent := c.outermost.allowance()
	if spent.end.IsZero() {
		spent.end = time.Now().Add(AllowedTime)
	}
	return max(time.Until(spent.end), 0)
}

// SpendCall counts one of AllowedCalls, and reports whether any was left.
func (c Cancellation) SpendCall() bool {
	spent := c.outermost.allowance()
	if spent.calls == AllowedCalls {
		return false
	}
	spent.calls++
	return true
}

// NoteWrite records that a write to conn was let through.
func (c Cancellation) NoteWrite(conn native.Handle) {
	spent := c.innermost.allowance()
	if spent.written == nil {
		spent.written = make(map[native.Handle]bool)
	}
	spent.written[conn] = true
}

// HasWritten reports whether NoteWrite has been given conn, with no scope cancelled further in since.
func (c Cancellation) HasWritten(conn native.Handle) bool {
	spent := c.innermost.spent
	return spent != nil && spent.written[conn]
}
