package portable

import (
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// stepLate is awaitInput for a call that its deadline has failed: step may still take what
// arrived in time. It waits for a goroutine, but never for the peer.
func (s *socket) stepLate(reason string, step func() (done bool)) error {
	t, gate := core.Current(), &s.gates[transport.Read]
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.InCallback() || !gate.EnterLate(gate.Check(t, nil), s.held) {
		return os.ErrDeadlineExceeded
	}
	defer gate.Leave()
	exhausted := false // the system has no more input
	for !step() {
		if exhausted || !s.fetching() {
			gate.FoundEmpty()
			return os.ErrDeadlineExceeded
		}
		exhausted = !s.hasInput()
		if exhausted {
			s.recallFetch() // it has the input already, or there is none
		}
		if err := gate.CheckUntimed(s.awaitFetch(reason)); err != nil {
			return err
		}
	}
	return nil
}

// recallFetch ends the fetch under way, whoever else wants it.
func (s *socket) recallFetch() {
	s.limited = true
	s.recalled = true
	_ = s.setFetchLimit(time.Unix(1, 0)) // fails only on a closed handle, which ends the fetch too
}

// awaitFetch waits for the end of the fetch under way, which a watch for a hang-up may follow with another.
func (s *socket) awaitFetch(reason string) error {
	before := s.fetchesEnded
	return s.lateReader.Until(&s.mu, reason, core.Work, func() bool { return s.fetchesEnded != before })
}

// held measures the input in the system, and allows for what has been taken out of it.
func (s *socket) held() (amount int, inMessages bool) {
	s.control(func(fd uintptr) { amount, inMessages = transport.Held(fd) })
	if !inMessages && s.fetchedBytes != nil {
		amount += s.fetchedBytes()
	}
	return amount, inMessages
}

// hasInput reports whether the system has input queued.
func (s *socket) hasInput() (found bool) {
	s.control(func(fd uintptr) { found = transport.HasInput(fd) })
	return found
}

// control calls fn with the descriptor, unless that has been closed.
func (s *socket) control(fn func(fd uintptr)) {
	if raw, err := s.handle.SyscallConn(); err == nil {
		_ = raw.Control(fn)
	}
}
