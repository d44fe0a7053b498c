package greenlet

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// mailbox is an unbounded queue that any goroutine can put to without blocking.
type mailbox[T any] struct {
	mu     native.Mutex
	items  ring.Queue[T]
	takers wait.Queue[struct{}]
}

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items.Push(item)
	m.takers.ServeNext()
}

func (m *mailbox[T]) take(reason string, foreign bool) (item T, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.items.Len() == 0 {
		if _, err := m.takers.Wait(&m.mu, reason, waitKind(foreign), struct{}{}); err != nil {
			return item, err
		}
	}
	return m.items.Pop(), nil
}
