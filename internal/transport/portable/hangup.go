package portable

import "github.com/greenhub/greenhub/internal/base/native"

func (s *stream) WaitHangup() error {
	return s.relax(s.watchInput("wait for hang-up", s.hungUp))
}

// hungUp reads ahead, which is the only way to find the end.
func (s *stream) hungUp() bool {
	if s.end == nil && len(s.unread) < maxReadAhead {
		s.fetchUpTo(min(max(len(s.unread), peekSize), maxPiece))
	}
	return s.end != nil
}

func (s *stream) OnHangup(fn func()) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onHangup = fn
	s.pursueHangup()
	return s.stopHangupWatch
}

func (s *stream) stopHangupWatch() {
	s.mu.Lock()
	s.onHangup = nil
	s.mu.Unlock()
	s.limitFetch()
}

// pursueHangup follows every change to unread or end.
func (s *stream) pursueHangup() {
	if s.onHangup != nil && !s.closed() && s.hungUp() {
		native.Go(s.onHangup) // not under the lock
		s.onHangup = nil
	}
}
