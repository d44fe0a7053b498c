package syncshim

// The Waiting methods let a test see that a call on another thread has parked.

func (q *Queue[T]) Waiting() int   { return q.pipe.waiting() }
func (c *Channel[T]) Waiting() int { return c.pipe.waiting() }

func (p *pipe[T]) waiting() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.getters.Len() + p.putters.Len()
}

func (s *Semaphore) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiters.Len()
}

func (e *Event) Waiting() int {
	e.latch.mu.Lock()
	defer e.latch.mu.Unlock()
	return e.latch.watchers.Len()
}
