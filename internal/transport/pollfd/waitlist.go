//go:build unix

package pollfd

import (
	"os"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/transport/reactor"
)

// sleeper is a caller that may be parked.
type sleeper struct {
	waiter core.Waiter
	parked bool             // waiter is valid and has not been woken by us
	via    *reactor.Reactor // the reactor it relies on, if any
}

func (s *sleeper) wake() {
	if s.parked {
		s.parked = false
		s.waiter.Wake()
	}
}

// sleep parks t as s, releasing mu meanwhile, and returns its cancellation. A
// timer that fires is only a reason to look again: the deadline may have moved.
func (fd *FD) sleep(t *core.Task, s *sleeper, dir Direction, reason string) error {
	waiter, deadline := t.NewWaiter(), fd.sides[dir].deadline
	s.waiter, s.parked = waiter, true
	fd.mu.Unlock()
	err := waiter.Park(reason, core.Outside, deadline)
	fd.mu.Lock()
	*s = sleeper{}
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap the same error
		return nil
	}
	return err
}

// waitList is a FIFO of callers. A caller stays listed when it is woken, so
// one that only has to reset its timer keeps its place.
type waitList struct{ list.List[*place] }

type place struct {
	sleeper
	node    list.Node[*place]
	granted bool // it was handed the turn, and is no longer listed
}

func (l *waitList) push() *place {
	p := new(place)
	p.node.Value = p
	l.PushBack(&p.node)
	return p
}

func (l *waitList) wakeAll() {
	for p := range l.All() {
		p.wake()
	}
}
