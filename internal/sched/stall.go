package sched

import (
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/traceback"
)

// Stall is a report of the monitor's. Package hub documents it.
type Stall struct {
	ID         uint64
	Name       string
	Duration   time.Duration
	Blocked    bool
	Reason     string
	Location   string
	Stack      string
	Cure       string
	Suppressed int
}

// The names of culprits that are no greenlet.
const (
	callbackName = "callback"
	chainName    = "microtask chain"
)

var (
	enginePath = reflect.TypeFor[Task]().PkgPath()
	modulePath = strings.TrimSuffix(enginePath, "internal/sched")
)

// String says who is doing what, and where.
func (s Stall) String() string {
	who, doing := "a "+s.Name, "computing"
	if s.ID != 0 {
		who = describeGreenlet(s.ID, s.Name)
	}
	if s.Blocked {
		doing = "blocked in " + s.Reason
	}
	if s.Location != "" {
		doing += " at " + s.Location
	}
	return fmt.Sprintf("%s has stalled its hub for %v, %s", who, s.Duration.Round(time.Millisecond), doing)
}

func logStall(s Stall) {
	slog.Warn("greenhub: "+s.String(), "cure", s.Cure, "suppressed", s.Suppressed, "stack", s.Stack)
}

// diagnose describes whoever holds the baton. It returns nil if the baton is on
// its way to a goroutine that has yet to be given a core, which is nobody's fault.
func (h *Hub) diagnose() *Stall {
	holder := h.holder.Load()
	g, found := traceback.Capture().Find(native.Goroutine(holder))
	if !found || h.holder.Load() != holder {
		return nil
	}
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

	tasks := h.livingTasks()
	switch i := slices.IndexFunc(tasks, func(t *Task) bool { return t.runnerID.Load() == holder }); {
	case h.probe.microtasks.Load() > 1 && i < 0:
		s.Name = chainName
		if s.Location == "" { // caught between two links
			s.Location = locate(h.probe.lastMicrotask.Load())
		}
	case betweenJobs(frames) || i < 0 && !calls(frames, "(*Hub).invoke"):
		return nil
	case i >= 0:
		s.ID, s.Name = tasks[i].id, tasks[i].Name()
	}
	s.Cure = s.cure()
	return s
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

func locate(pc uintptr) string {
	fn := runtime.FuncForPC(pc)
	if fn == nil {
		return ""
	}
	file, line := fn.FileLine(pc)
	return fmt.Sprintf("%s:%d", file, line)
}

func (s *Stall) cure() string {
	switch {
	case s.ID == 0 && s.Name == chainName:
		return "continue the chain with Hub.Post, or lower hub.WithMicrotaskBudget"
	case s.ID == 0:
		return "a callback must be brief and cannot wait; move the work into greenlet.Spawn"
	case !s.Blocked:
		return "call greenlet.Yield as the work goes on, or move it into hub.Offload"
	case s.Reason == "sleep":
		return "use timeshim.Sleep in place of time.Sleep"
	case strings.HasPrefix(s.Reason, "sync."):
		return "use package syncshim in place of sync, or wait in hub.Offload; a parked greenlet cannot release a native lock while this one keeps the hub"
	case strings.HasPrefix(s.Reason, "chan ") || strings.HasPrefix(s.Reason, "select"):
		return "use hub.Recv or hub.Send, or wait in hub.Offload"
	case s.Reason == "IO wait":
		return "use packages netshim and osshim in place of net and os, or move the call into hub.Offload"
	}
	return "move the call into hub.Offload"
}
