package sched

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/traceback"
)

var (
	enginePath = reflect.TypeFor[Task]().PkgPath()
	modulePath = strings.TrimSuffix(enginePath, "internal/sched")
)

// diagnose describes whoever holds the baton. It returns nil if the baton is on
// its way to a goroutine that has yet to be given a core, which is nobody's fault.
// idle says that the process was seen with no goroutine running.
func (h *Hub) diagnose(idle bool) *Stall {
	holder := h.holder.Load()
	g, found := h.findHolder(holder)
	switch {
	case h.holder.Load() != holder:
		return nil
	case !found:
		if !idle && h.taskOn(holder) == nil && h.probe.microtasks.Load() <= 1 {
			return nil
		}
		return h.diagnoseWithoutStack(idle)
	case idle && g.Status == "coroutine": // its iter.Pull body could not be told from others
		g.Status = "an iterator"
	}
	return h.blame(holder, g)
}

// sampleWait describes the holder if it is in a native wait of the user's making.
func (h *Hub) sampleWait() (s *Stall, location string) {
	holder := h.holder.Load()
	g, _ := h.findHolder(holder)
	frames := g.Frames()
	caller := slices.IndexFunc(frames, func(f traceback.Frame) bool { return !f.Standard() })
	if caller < 0 || !isUsers(frames[caller]) {
		return nil, ""
	}
	// A goroutine that starts a collection waits in semacquire for the sample itself.
	if s = h.blame(holder, g); s == nil || !s.Blocked || s.Reason == "semacquire" {
		return nil, ""
	}
	return s, s.Location
}

func (h *Hub) findHolder(holder int64) (traceback.Goroutine, bool) {
	return traceback.Find(traceback.Query{
		ID: native.Goroutine(holder),
		Related: func(g traceback.Goroutine) bool {
			number := g.Label(hubLabelKey) // pprof.Do may have removed it
			return number == h.labels.number || number == "" && h.patched == nil
		},
		Match: func(g traceback.Goroutine) bool {
			frames := g.Frames()
			if calls(frames, "(*Hub).invoke") {
				return true
			}
			if h.patched != nil { // where a greenlet that waits has given the baton up
				return !g.Blocked() && g.Status != "coroutine"
			}
			return calls(frames, "(*Task).run") && !betweenJobs(frames)
		},
		Foreign: func(g traceback.Goroutine) bool { return calls(g.Frames(), "(*carrier).serve") },
	})
}

// blame describes holder, whose goroutine is g, unless it is between jobs.
func (h *Hub) blame(holder int64, g traceback.Goroutine) *Stall {
	frames := g.Frames()
	if len(frames) > 0 && frames[0].Function == "time.Sleep" {
		g.Status = "sleep" // even if just woken: its timer often rings with the monitor's
	}
	s := &Stall{Name: callbackName, Blocked: g.Blocked(), Stack: g.Stack}
	if s.Blocked {
		s.Reason = g.Status
	}
	if i := slices.IndexFunc(frames, isUsers); i >= 0 {
		s.Location = frames[i].Location
	}
	switch t := h.taskOn(holder); {
	case t == nil && h.probe.microtasks.Load() > 1:
		h.blameChain(s)
	case betweenJobs(frames) || t == nil && !calls(frames, "(*Hub).invoke"):
		return nil
	case t != nil:
		s.ID, s.Name = t.id, t.Name()
	}
	s.Cure = s.cure()
	return s
}

// diagnoseWithoutStack is diagnose from the hub's own records.
func (h *Hub) diagnoseWithoutStack(idle bool) *Stall {
	s := &Stall{Name: callbackName, Blocked: idle}
	switch t := h.taskOn(h.holder.Load()); {
	case t != nil:
		if status := t.wait.Load() & statusMask; status == parked || status == shielded {
			return nil
		}
		t.mu.Lock()
		s.ID, s.Name, s.Location = t.id, t.Name(), locate(reflect.ValueOf(t.fn).Pointer())
		t.mu.Unlock()
	case h.probe.microtasks.Load() > 1:
		h.blameChain(s)
	}
	s.Cure = s.cure()
	return s
}

func (h *Hub) blameChain(s *Stall) {
	if s.Name = chainName; s.Location == "" { // caught between two links
		s.Location = locate(h.probe.lastMicrotask.Load())
	}
}

// taskOn returns the living greenlet that runs as holder, or nil.
func (h *Hub) taskOn(holder int64) *Task {
	for _, t := range h.livingTasks() {
		if t.runnerID.Load() == holder {
			return t
		}
	}
	return nil
}

func betweenJobs(frames []traceback.Frame) bool {
	return calls(frames, "Baton).suspend") || calls(frames, "(*Hub).next")
}

// calls reports whether a function of this package with the given ending is among frames.
func calls(frames []traceback.Frame, ending string) bool {
	return slices.ContainsFunc(frames, func(f traceback.Frame) bool {
		return strings.HasPrefix(f.Function, enginePath+".") && strings.HasSuffix(f.Function, ending)
	})
}

// isUsers reports whether f is outside both Go's library and this one.
func isUsers(f traceback.Frame) bool {
	if rest, ours := strings.CutPrefix(f.Function, modulePath); ours {
		return strings.HasPrefix(rest, "examples/") || strings.Contains(f.Location, "_test.go:")
	}
	return !f.Standard()
}

// locate returns where the function at pc begins, if it is the user's.
func locate(pc uintptr) string {
	fn := runtime.FuncForPC(pc)
	if fn == nil {
		return ""
	}
	file, line := fn.FileLine(pc)
	if f := (traceback.Frame{Function: fn.Name(), Location: fmt.Sprintf("%s:%d", file, line)}); isUsers(f) {
		return f.Location
	}
	return ""
}
