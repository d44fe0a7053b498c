package portable

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

func (l *listener) Pending() bool {
	return l.pending(func() bool { return l.accepting.Peek().Value != nil })
}

func (p *packet) Pending() bool { return p.pending(p.receiving.Ready) }

// pending reports whether input has been fetched, or is queued in the system. A fetch that outlived
// its caller may hold input that is in neither place, so it is ended first.
func (s *socket) pending(fetched func() bool) (found bool) {
	look := func() (done bool) {
		found = fetched() || s.hasInput()
		fetchIsUnowned := s.fetching() && !s.gates[transport.Read].Taken()
		if found || !fetchIsUnowned {
			return true
		}
		s.limited = true
		return s.setFetchLimit(time.Unix(1, 0)) != nil
	}
	// If the wait fails, the last look stands.
	_ = core.Shield(func() error { return s.watchInput("Pending", look) })
	return found
}
