package sched

import (
	"context"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync/atomic"
)

// labelKey is the pprof label, and the trace log category, of a greenlet's name.
const labelKey = "greenlet"

// label is a name, in the form that profiles take too.
type label struct {
	name    string
	profile context.Context
}

// hubLabelKey is the pprof label by which the monitor finds a hub's goroutines in a profile.
const hubLabelKey = "hub"

var lastHubNumber atomic.Uint64

// hubLabels is what every goroutine of a hub is labelled with.
type hubLabels struct {
	number  string
	profile context.Context
}

func newHubLabels() hubLabels {
	number := strconv.FormatUint(lastHubNumber.Add(1), 10)
	return hubLabels{number, pprof.WithLabels(context.Background(), pprof.Labels(hubLabelKey, number))}
}

func (l hubLabels) apply() { pprof.SetGoroutineLabels(l.profile) }

func (t *Task) newLabel(name string) *label {
	if name == "" {
		return nil
	}
	base := context.Background()
	if t.hub != nil {
		base = t.hub.labels.profile
	}
	return &label{name, pprof.WithLabels(base, pprof.Labels(labelKey, name))}
}

// Name returns what SetName was given.
func (t *Task) Name() string {
	if l := t.label.Load(); l != nil {
		return l.name
	}
	return ""
}

// SetName names t in reports, from any goroutine. Only a goroutine can label
// itself, so unless t is the caller, profiles follow when t next runs.
func (t *Task) SetName(name string) {
	t.label.Store(t.newLabel(name))
	if t.hub != nil && t.hub.held() && t.hub.running == t && t.IsGreenlet() {
		t.wearLabel()
	} else {
		t.renamed.Store(true)
	}
}

// refreshLabel is called by t after a switch.
func (t *Task) refreshLabel() {
	if t.renamed.Load() {
		t.wearLabel()
	}
}

// wearLabel gives t's goroutine t's name. A greenlet with none must still call
// it, to lose the label of whichever greenlet made its goroutine.
func (t *Task) wearLabel() {
	if t.renamed.Load() {
		t.renamed.Store(false) // first, so that a name given meanwhile is not missed
	}
	t.endTrace()
	l := t.label.Load()
	if l == nil {
		t.hub.labels.apply()
		return
	}
	pprof.SetGoroutineLabels(l.profile)
	if trace.IsEnabled() {
		// Not a region: a new name would break the nesting of the user's own.
		var ctx context.Context
		ctx, t.traced = trace.NewTask(context.Background(), l.name)
		trace.Log(ctx, labelKey, l.name) // ties the goroutine to the task
	}
}

// shedLabel is called by t at its end, since its goroutine may live on.
func (t *Task) shedLabel() {
	t.endTrace()
	t.hub.labels.apply()
}

func (t *Task) endTrace() {
	if t.traced != nil {
		t.traced.End()
		t.traced = nil
	}
}

// noticeTracing has the greenlets that are older than a trace name themselves
// in it. The caller holds the baton.
func (h *Hub) noticeTracing() {
	was := h.probe.tracing
	if h.probe.tracing = trace.IsEnabled(); was || !h.probe.tracing {
		return
	}
	for _, t := range h.livingTasks() {
		if t.label.Load() != nil {
			t.renamed.Store(true)
		}
	}
}
