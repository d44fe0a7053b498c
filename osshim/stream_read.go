package osshim

import "github.com/greenhub/greenhub/internal/sched/core"

func (s *stream) Read(p []byte) (int, error) {
	if err := core.Current().BeginIO(); err != nil {
		return 0, err
	}
	if err := s.reading.enter("File.Read"); err != nil {
		return 0, err
	}
	defer s.reading.leave()
	if len(p) == 0 {
		return 0, nil
	}
	for {
		if err := s.fetch(min(len(p), maxStreamRead)); err != nil {
			return 0, err
		}
		if err := s.reading.until("File.Read", func() bool { return !s.input.Busy() }); err != nil {
			return 0, err
		}
		if n, err := s.takeInput(p); !worthRetrying(err) {
			return n, err
		}
	}
}

// fetch starts a read of up to size bytes, unless there is one to inherit. The caller has the
// reading turn.
func (s *stream) fetch(size int) error {
	s.reading.mu.Lock()
	inherited := s.input.Busy() || s.input.Ready()
	s.reading.mu.Unlock()
	if inherited {
		return nil
	}
	if err := s.await(&s.reading, Watch{Read: true}); err != nil {
		return err
	}
	return s.reading.ifOpen(func() { s.input.Fetch(size) })
}

// takeInput moves what has been read into p. With the last of it comes the read's error, once.
func (s *stream) takeInput(p []byte) (n int, err error) {
	s.reading.mu.Lock()
	defer s.reading.mu.Unlock()
	n = s.input.Take(p)
	if s.input.Len() == 0 {
		err = s.input.Err()
		s.input.SetErr(nil)
	}
	return n, err
}
