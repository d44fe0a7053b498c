package inspect

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// hookCaller hands stalls to code that may never return: the stalled greenlet can
// hold the very lock that the hook wants.
type hookCaller struct {
	done chan struct{} // closed when the last call has ended; nil before the first
}

// send calls receive on a new goroutine, unless the last call is still running.
func (o *hookCaller) send(receive func(Stall), stall Stall, failed func(error)) {
	if o.done != nil {
		select {
		case <-o.done:
		default:
			return
		}
	}
	done := make(chan struct{})
	o.done = done
	native.Go(func() {
		defer close(done)
		defer func() {
			if recovered := recover(); recovered != nil {
				failed(fmt.Errorf("reporting a stall: %w", fault.Panic(recovered)))
			}
		}()
		receive(stall)
	})
}

// flush waits up to limit for the last call to end.
func (o *hookCaller) flush(limit time.Duration) {
	if o.done == nil {
		return
	}
	select {
	case <-o.done:
	case <-time.After(limit):
	}
}
