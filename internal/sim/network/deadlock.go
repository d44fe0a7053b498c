package network

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// A hub that is found asleep, with no switch in between, on this many ticks of
// real time in a row is waiting for something that will not come.
const (
	idleTick  = 250 * time.Millisecond
	idleTicks = 4
)

// watchIdle finds the deadlocks that the hub takes for a wait on the outside world,
// as it does under a context, a Hold or a server's own waits. The arguments
// are the hub's count of switches at the last tick, and how many ticks it has slept since
// that count changed.
func (s *Schedule) watchIdle(switches uint64, ticks int) {
	h := s.hub
	s.ticker.Store(native.AfterFunc(idleTick, func() {
		switch now := s.switches.Load(); {
		case s.closed.Load():
		case !h.Asleep() || now != switches:
			s.watchIdle(now, 0)
		case ticks+1 < idleTicks:
			s.watchIdle(now, ticks+1)
		default:
			s.watchIdle(now, 0)
			_ = h.Post(func() {
				if h.Stopping() {
					return // a shutdown has its grace period
				}
				stillIdle := s.switches.Load() == now && h.Ready() == 0
				nothingDue := !h.Working() && h.Timers().Len() == 0
				if stillIdle && nothingDue {
					h.Stop(fmt.Errorf("%w, and nothing outside the simulation has for %v of real time:%s", fault.ErrDeadlock, idleTicks*idleTick, h.Observer().Describe()))
				}
			})
		}
	}))
}
