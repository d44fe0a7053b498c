package portable

import (
	"errors"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

// fetchGrace is how long a fetch outlives its last caller. Ending it at once would starve a loop
// that polls with a tiny timeout.
const fetchGrace = 10 * time.Millisecond

// fetching reports whether a goroutine is waiting for input. The caller holds the lock.
func (s *socket) fetching() bool { return s.fetcher.Busy() }

// prepareFetch comes before a call starts a fetch, or inherits the one under way. The caller holds
// the lock.
func (s *socket) prepareFetch() {
	if s.limited && !s.recalled {
		s.limited = false
		_ = s.setFetchLimit(time.Time{}) // fails only on a closed handle, as the fetch then will
	}
	if !s.fetching() {
		s.keepNonblocking()
	}
}

// fetchEnded runs under the lock after each fetch, before another can start.
func (s *socket) fetchEnded() {
	s.recalled = false
	s.fetchesEnded++
	s.gates[transport.Read].Changed()
	s.lateReader.WakeAll()
}

// gaveUp reports whether err only says that a fetch has reached its limit, which no caller hears of.
func gaveUp(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// awaitInput is inTurn for a step that may fetch.
func (s *socket) awaitInput(reason string, step func() (done bool)) error {
	err := s.inTurn(transport.Read, reason, step)
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		err = s.stepLate(reason, step)
	}
	return s.limitFetchOnError(err)
}

// limitFetchOnError lets a fetch end if a call that failed with err was the last to want it. It
// returns err.
func (s *socket) limitFetchOnError(err error) error {
	if err != nil {
		s.limitFetch()
	}
	return err
}

// limitFetch lets a fetch end, unless a call is waiting for it.
func (s *socket) limitFetch() {
	_ = s.ifOpen(func() error {
		wanted := s.gates[transport.Read].Len() > 0
		if wanted || s.limited || !s.fetching() {
			return nil
		}
		s.limited = true
		return s.setFetchLimit(time.Now().Add(fetchGrace))
	})
}
