package syncshim

import "github.com/greenhub/greenhub/internal/native"

// Semaphore counts permits, which have no owner. The zero value has none.
type Semaphore struct {
	mu      native.Mutex
	free    int
	bound   int            // the most that may be free; zero for no bound
	waiters line[struct{}] // empty unless free == 0
}

// NewSemaphore returns a Semaphore with n permits; Release may add more. It
// panics if n is negative.
func NewSemaphore(n int) *Semaphore {
	if n < 0 {
		panic("syncshim: NewSemaphore with a negative count; pass zero or more permits")
	}
	return &Semaphore{free: n}
}

// NewBoundedSemaphore returns a Semaphore with n permits, whose Release panics
// rather than free more than n. It panics unless n is positive.
func NewBoundedSemaphore(n int) *Semaphore {
	if n < 1 {
		panic("syncshim: NewBoundedSemaphore without permits could never be acquired; pass one or more")
	}
	return &Semaphore{free: n, bound: n}
}

// Acquire parks until it has a permit. If the caller is killed or timed out
// first, it returns that error without one.
func (s *Semaphore) Acquire() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free > 0 {
		s.free--
		return nil
	}
	_, err := s.waiters.wait(&s.mu, cancellable, "Semaphore.Acquire", struct{}{})
	return err
}

// TryAcquire takes a permit if one is free, and reports whether it did.
func (s *Semaphore) TryAcquire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		return false
	}
	s.free--
	return true
}

// Release hands a permit to the oldest waiter, or frees it. It never switches.
func (s *Semaphore) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bound > 0 && s.free == s.bound {
		panic("syncshim: Release of a bounded Semaphore with every permit free; release once for each successful Acquire")
	}
	if s.waiters.serveNext() == nil {
		s.free++
	}
}

// Available returns the number of free permits.
func (s *Semaphore) Available() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.free
}
