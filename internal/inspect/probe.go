package inspect

import (
	"reflect"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// probe is how others look into a hub at the cost of one load a switch. They
// raise it, and the hub answers before it takes its next job off the ready queue.
//
// The answer takes gate. So whoever raises the probe with gate held, and then
// finds a greenlet waiting, knows that it will not run before gate is released,
// and may read its parkedAt. That needs no help from a hub that is stalled.
type probe struct {
	hub     *core.Hub
	gate    native.Mutex
	answers atomic.Uint64

	raisedAt time.Time    // guarded by gate
	delay    atomic.Int64 // from then to the last answer

	// The microtasks that have started since the probe was raised.
	microtasks    atomic.Int64
	lastMicrotask atomic.Uintptr // its code

	// The monitor sets monitorPaused and then looks at the hub; the hub wakes or
	// answers and then reads monitorPaused. One of them sees the other.
	monitorPaused atomic.Bool
	wakeMonitor   chan struct{}
}

// raise returns the count that answers keeps until the hub has moved on.
func (p *probe) raise() uint64 {
	p.gate.Lock()
	defer p.gate.Unlock()
	if !p.hub.SetAsked(true) {
		p.raisedAt = time.Now()
	}
	return p.answers.Load()
}

// answer is called by the baton's holder, between jobs.
func (p *probe) answer() {
	p.gate.Lock()
	if !p.raisedAt.IsZero() {
		p.delay.Store(int64(time.Since(p.raisedAt)))
		p.raisedAt = time.Time{}
	}
	p.hub.SetAsked(false)
	p.microtasks.Store(0)
	p.answers.Add(1)
	p.gate.Unlock()
	p.rouseMonitor()
}

func (p *probe) noteMicrotask(fn func()) {
	p.lastMicrotask.Store(reflect.ValueOf(fn).Pointer())
	p.microtasks.Add(1)
}

// rouseMonitor wakes the monitor if it is paused. That happens at most once a tick.
func (p *probe) rouseMonitor() {
	if p.monitorPaused.Load() && p.monitorPaused.Swap(false) {
		select {
		case p.wakeMonitor <- struct{}{}:
		default:
		}
	}
}
