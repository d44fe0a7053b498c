package portable

import "github.com/greenhub/greenhub/internal/base/native"

func (s *stream) WaitHangup() error {
	return s.limitFetchOnError(s.watchInput("wait for hang-up", s.hungUp))
}

// hungUp reports whether the input has ended. If not, it reads ahead, which is the only way to
// find the end.
func (s *stream) hungUp() bool {
	if s.input.Err() == nil && s.input.Len() < maxReadAhead {
		s.fetchUpTo(min(max(s.input.Len(), peekSize), maxPiece))
	}
	return s.input.Err() != nil
}

func (s *stream) OnHangup(fn func()) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onHangup = fn
	s.checkHangup()
	return s.stopHangupWatch
}

func (s *stream) stopHangupWatch() {
	s.mu.Lock()
	s.onHangup = nil
	s.mu.Unlock()
	s.limitFetch()
}

// checkHangup must follow every change to the input. It tells a watcher of the end, or reads on.
func (s *stream) checkHangup() {
	watching := s.onHangup != nil && !s.closed()
	if watching && s.hungUp() {
		native.Go(s.onHangup) // it must not run under the lock
		s.onHangup = nil
	}
}
