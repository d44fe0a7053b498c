package inspect

import (
	"context"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// nameLabel is the pprof label, and the trace log category, of a greenlet's name.
	nameLabel = "greenlet"
	// hubLabel is the pprof label by which the monitor finds a hub's goroutines in a profile.
	hubLabel = "hub"
)

var lastHubNumber atomic.Uint64

// labels names a hub's goroutines in profiles and traces.
type labels struct {
	number string
	base   context.Context // what every goroutine of the hub is labelled with

	// Owned by the baton's holder.
	tracing bool                       // at the last probe
	traced  map[*core.Task]*trace.Task // those that were named under a trace
}

func newLabels() labels {
	number := strconv.FormatUint(lastHubNumber.Add(1), 10)
	base := pprof.WithLabels(context.Background(), pprof.Labels(hubLabel, number))
	return labels{number: number, base: base, traced: map[*core.Task]*trace.Task{}}
}

// apply gives the calling goroutine t's name. One with none must still lose the
// label of whichever greenlet made it.
func (l *labels) apply(t *core.Task) {
	l.remove(t)
	if t == nil || t.Name() == "" {
		return
	}
	name := t.Name()
	pprof.SetGoroutineLabels(pprof.WithLabels(l.base, pprof.Labels(nameLabel, name)))
	if trace.IsEnabled() {
		// Not a region: a new name would break the nesting of the user's own.
		ctx, task := trace.NewTask(context.Background(), name)
		trace.Log(ctx, nameLabel, name) // ties the goroutine to the task
		l.traced[t] = task
	}
}

// remove takes t's name off the calling goroutine, which may live on.
func (l *labels) remove(t *core.Task) {
	pprof.SetGoroutineLabels(l.base)
	if len(l.traced) > 0 && l.traced[t] != nil {
		l.traced[t].End()
		delete(l.traced, t)
	}
}

// noticeTracing has the greenlets that are older than a trace name themselves in it.
func (l *labels) noticeTracing(h *core.Hub) {
	was := l.tracing
	l.tracing = trace.IsEnabled()
	if was || !l.tracing {
		return
	}
	for _, t := range h.Tasks(true) {
		t.Relabel()
	}
}
