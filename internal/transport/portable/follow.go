package portable

import (
	"errors"
	"fmt"
	"os"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

var errClosedFirst = errors.New("the socket was closed, and the peer was not reading")

// follow has the caller's hub, if any, answer for a piece that has outlived its call: a shutdown
// waits for it, and a failure that no call has taken goes to the error handler. The caller holds
// the lock.
func (s *sender) follow(p *piece) {
	h := core.CurrentHub()
	if h == nil || p.followed {
		return
	}
	p.followed = true
	wait.Finish(h, fmt.Sprint("write from ", s.local), func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		// The wait is not core.Work, since the peer may be waiting for a virtual clock.
		// Finish shields it, so it cannot fail.
		_ = s.awaiting.Until(&s.mu, "the peer to take bytes that Write counted", core.Outside, func() bool { return p.done })
		lost := p.err != nil && p.unreported
		if !lost || s.abortive {
			return nil
		}
		return s.undelivered(p)
	})
}

// undelivered describes p's failure.
func (s *sender) undelivered(p *piece) error {
	cause := p.err
	if errors.Is(cause, os.ErrDeadlineExceeded) { // that is how Close ends a piece
		cause = errClosedFirst
	}
	if p.unsent == 0 {
		return fmt.Errorf("netshim: a postponed write or CloseWrite on %v failed: %w", s.local, cause)
	}
	return fmt.Errorf("netshim: %d bytes that a write on %v counted were not sent: %w", p.unsent, s.local, cause)
}
