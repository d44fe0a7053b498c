package syncshim

import (
	"math"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Semaphore counts permits, which have no owner. The zero value has none.
type Semaphore struct {
	mu      native.Mutex
	free    int
	bound   int                  // the most that may be free; zero for no bound
	waiters wait.Queue[struct{}] // empty unless free == 0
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
	_, err := s.waiters.Wait(&s.mu, "Semaphore.Acquire", core.Inside, struct{}{})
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
func (s *Semaphore) Release() { s.ReleaseN(1) }

// ReleaseN is n calls of Release, with no Acquire in between. It panics, and
// releases nothing, if n is negative or more than a bounded Semaphore is missing.
func (s *Semaphore) ReleaseN(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n < 0 || n > math.MaxInt-s.free {
		panic("syncshim: ReleaseN needs a count from zero up to what an int can hold; to take permits, use Acquire")
	}
	if s.bound > 0 && n > s.bound-s.free {
		panic("syncshim: Release of a bounded Semaphore with every permit free; release once for each successful Acquire")
	}
	for n > 0 && s.waiters.ServeNext() != nil {
		n--
	}
	s.free += n
}

// Available returns the number of free permits.
func (s *Semaphore) Available() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.free
}
