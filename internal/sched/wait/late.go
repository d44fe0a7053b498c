package wait

import (
	"math"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// A busy hub may come to a socket long after its deadline, and must not blame the peer for
// that. No socket says when its input arrived, so all that it holds when the deadline is first
// found to have passed counts as in time. Late reads take that, and never wait for more.

// Held measures the input that a socket holds: in bytes, or else in messages.
type Held func() (amount int, inMessages bool)

// unmeasured is Gate.late until a deadline that was set in time is found to have passed.
const unmeasured = -1

// SetReadDeadline is SetDeadline that allows late reads, unless deadline has passed already.
func (g *Gate) SetReadDeadline(t *core.Task, deadline time.Time) error {
	err := g.SetDeadline(deadline)
	if !deadline.IsZero() && !t.Reached(deadline) {
		g.late = unmeasured
	}
	return err
}

// SetDeadlineFor is SetReadDeadline if g is the gate of a socket's reads, and otherwise SetDeadline.
func (g *Gate) SetDeadlineFor(t *core.Task, reads bool, deadline time.Time) error {
	if reads {
		return g.SetReadDeadline(t, deadline)
	}
	return g.SetDeadline(deadline)
}

// MayReadLate reports whether a read should be tried although Check has returned verdict. The
// caller then reports the outcome to Consumed or FoundEmpty.
func (g *Gate) MayReadLate(verdict error, held Held) bool {
	if verdict != os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		return false
	}
	if g.late == unmeasured {
		amount, inMessages := held()
		g.late = int32(min(amount+1, math.MaxInt32)) // one more, to find the end of a stream
		g.lateInMessages = inMessages
	}
	return g.late > 0
}

// EnterLate takes the turn if it is free, and MayReadLate agrees.
func (g *Gate) EnterLate(verdict error, held Held) bool {
	if g.taken || !g.MayReadLate(verdict, held) {
		return false
	}
	g.take()
	return true
}

// Consumed notes that a read has taken n bytes. Only a late one counts.
func (g *Gate) Consumed(n int) {
	if g.late <= 0 {
		return
	}
	if g.lateInMessages || n < 1 {
		n = 1
	}
	g.late -= int32(min(n, int(g.late)))
}

// FoundEmpty notes that a read has found nothing after the deadline, so that no later one is tried.
func (g *Gate) FoundEmpty() { g.late = 0 }
