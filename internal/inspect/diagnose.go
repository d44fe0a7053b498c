package inspect

import (
	"reflect"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// diagnose describes whoever holds the baton. It returns nil if the baton is on
// its way to a goroutine that has yet to be given a core, which is nobody's fault.
// idle says that the process was seen with no goroutine running.
func (in *Inspector) diagnose(idle bool) *Stall {
	holder := in.hub.Holder()
	g, found := in.findHolder(holder)
	switch {
	case in.hub.Holder() != holder:
		return nil
	case !found:
		nobodyToBlame := !idle && in.taskOn(holder) == nil && in.probe.microtasks.Load() <= 1
		if nobodyToBlame {
			return nil
		}
		return in.diagnoseWithoutStack(idle)
	case idle && g.Status == "coroutine": // its iter.Pull body could not be told from others
		g.Status = "an iterator"
	}
	return in.blame(holder, g)
}

// sampleWait describes the holder if it is in a native wait of the user's making.
func (in *Inspector) sampleWait() (s *Stall, location string) {
	holder := in.hub.Holder()
	g, _ := in.findHolder(holder)
	frames := g.Frames()
	caller := slices.IndexFunc(frames, func(f traceback.Frame) bool { return !isPlatform(f) })
	if caller < 0 || !isUsers(frames[caller]) {
		return nil, ""
	}
	s = in.blame(holder, g)
	// A goroutine that starts a collection waits in semacquire for the sample itself.
	if s == nil || !s.Blocked || s.Reason == "semacquire" {
		return nil, ""
	}
	return s, s.Location
}

func (in *Inspector) findHolder(holder int64) (traceback.Goroutine, bool) {
	return traceback.Find(traceback.Query{
		ID: native.Goroutine(holder),
		Related: func(g traceback.Goroutine) bool {
			number := g.Label(hubLabel) // pprof.Do may have removed it
			return number == in.labels.number || number == "" && native.Patch == nil
		},
		Match: func(g traceback.Goroutine) bool {
			frames := g.Frames()
			if calls(frames, "(*Hub).invoke") {
				return true
			}
			if native.Patch != nil { // where a greenlet that waits has given the baton up
				return !g.Blocked() && g.Status != "coroutine"
			}
			return calls(frames, "(*Task).Run") && !betweenJobs(frames)
		},
		Foreign: func(g traceback.Goroutine) bool { return calls(g.Frames(), "(*carrier).serve") },
	})
}

// blame describes holder, whose goroutine is g, unless it is between jobs.
func (in *Inspector) blame(holder int64, g traceback.Goroutine) *Stall {
	frames := g.Frames()
	if len(frames) > 0 && frames[0].Function == "time.Sleep" {
		g.Status = "sleep" // even if just woken: its timer often rings with the monitor's
	}
	s := &Stall{Name: callbackName, Blocked: g.Blocked(), Stack: g.Stack}
	if s.Blocked {
		s.Reason = g.Status
	}
	s.Location = usersLocation(frames)
	switch t := in.taskOn(holder); {
	case t == nil && in.probe.microtasks.Load() > 1:
		in.blameChain(s)
	case betweenJobs(frames), t == nil && !calls(frames, "(*Hub).invoke"):
		return nil
	case t != nil:
		s.ID = t.ID()
		s.Name = t.Name()
	}
	s.blameLock(holder)
	s.Cure = s.cure()
	return s
}

// diagnoseWithoutStack is diagnose from the hub's own records.
func (in *Inspector) diagnoseWithoutStack(idle bool) *Stall {
	s := &Stall{Name: callbackName, Blocked: idle}
	holder := in.hub.Holder()
	switch t := in.taskOn(holder); {
	case t != nil:
		state := t.State()
		if state.Waiting {
			return nil
		}
		s.ID = t.ID()
		s.Name = t.Name()
		s.Location = locate(reflect.ValueOf(state.Func).Pointer())
	case in.probe.microtasks.Load() > 1:
		in.blameChain(s)
	}
	s.blameLock(holder)
	s.Cure = s.cure()
	return s
}

// blameLock completes s if the baton's holder waits for a lock. The holder waits in short
// sleeps, which a stack shows as a system call.
func (s *Stall) blameLock(holder int64) {
	s.Holder = describeLockHolder(holder)
	if s.Holder == "" {
		return
	}
	s.Blocked = true
	if !strings.HasPrefix(s.Reason, "sync.") {
		s.Reason = "sync lock"
	}
}

func (in *Inspector) blameChain(s *Stall) {
	s.Name = chainName
	if s.Location == "" { // caught between two links
		s.Location = locate(in.probe.lastMicrotask.Load())
	}
}

// taskOn returns the living greenlet that runs as holder, or nil.
func (in *Inspector) taskOn(holder int64) *core.Task {
	for _, t := range in.hub.Tasks(true) {
		if t.State().Runner == holder {
			return t
		}
	}
	return nil
}

func betweenJobs(frames []traceback.Frame) bool {
	return calls(frames, ").Suspend") || calls(frames, "(*Hub).Next")
}

// calls reports whether a function of ours with the given ending is among frames.
func calls(frames []traceback.Frame, ending string) bool {
	return slices.ContainsFunc(frames, func(f traceback.Frame) bool {
		return strings.HasPrefix(f.Function, modulePath+"internal/") && strings.HasSuffix(f.Function, ending)
	})
}
