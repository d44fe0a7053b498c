//go:build unix

package pollfd

import "github.com/greenhub/greenhub/internal/core"

// enter begins a call. On success the caller holds mu and dir's turn, and
// gives up both with leave.
func (fd *FD) enter(t *core.Task, dir Direction, reason string) error {
	cancelled := t.BeginIO()
	fd.mu.Lock()
	s := &fd.sides[dir]
	err := fd.check(t, dir, cancelled)
	if err == nil && s.taken {
		err = fd.awaitTurn(t, dir, reason)
	}
	if err != nil {
		fd.mu.Unlock()
		return err
	}
	s.taken = true
	return nil
}

func (fd *FD) leave(dir Direction) {
	fd.sides[dir].passTurn()
	fd.mu.Unlock()
}

func (fd *FD) awaitTurn(t *core.Task, dir Direction, reason string) error {
	s := &fd.sides[dir]
	p := s.queue.push()
	for !p.granted {
		err := fd.check(t, dir, fd.sleep(t, &p.sleeper, dir, reason))
		if err == nil {
			continue
		}
		if p.granted {
			s.passTurn()
		} else {
			s.queue.Remove(&p.node)
		}
		return err
	}
	return nil
}

// passTurn hands the turn straight to the longest waiter, so that no newcomer
// can overtake it. One that can no longer be woken is passed over.
func (s *side) passTurn() {
	for next := s.queue.Front(); next != nil; next = s.queue.Front() {
		s.queue.Remove(next)
		if p := next.Value; !p.waiter.Abandoned() {
			p.granted = true
			p.wake()
			return
		}
	}
	s.taken = false
}
