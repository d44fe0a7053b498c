package world

import (
	"context"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// offloadSlots bounds a hub's Offload calls, first come first served.
type offloadSlots struct {
	mu      native.Mutex
	limit   int
	used    int // above limit only after that was lowered
	waiting wait.Queue[struct{}]
}

// Offload is wait.Detach within the limit of the caller's hub.
func Offload[T any](reason string, fn func(context.Context) (T, error)) (value T, err error) {
	if t := core.Current(); t.IsGreenlet() {
		m := Of(t.Hub())
		if err := m.offloads.acquire(); err != nil {
			return value, err
		}
		defer m.offloads.release()
	}
	return wait.Detach(reason, fn)
}

// Offloads counts, for any goroutine, the calls of Offload that are running.
func (m *Machine) Offloads() int {
	m.offloads.mu.Lock()
	defer m.offloads.mu.Unlock()
	return m.offloads.used
}

// SetOffloadLimit changes how many calls of Offload may run. Those that do are left to end.
func (m *Machine) SetOffloadLimit(limit int) {
	m.offloads.mu.Lock()
	defer m.offloads.mu.Unlock()
	m.offloads.limit = limit
	m.offloads.admit()
}

func (s *offloadSlots) acquire() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used < s.limit {
		s.used++
	} else {
		_, err = s.waiting.Wait(&s.mu, "Offload, for a free slot", core.Inside, struct{}{})
	}
	return err
}

func (s *offloadSlots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used--
	s.admit()
}

// admit gives the free slots to those who wait.
func (s *offloadSlots) admit() {
	for s.used < s.limit && s.waiting.ServeNext() != nil {
		s.used++
	}
}
