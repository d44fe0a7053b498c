package inspect

import (
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

// A nativeWait is where a greenlet waits in one of Go's own ways, which no kill or timeout ends.
type nativeWait struct {
	reason   string // Go's word for it
	location string // of the program's innermost call, if any
	call     string // the library's function that it is inside, if any
}

// The reasons for which Go has no word.
const (
	onChannels = "a channel operation or select" // once that has ended, a stack cannot tell them apart
	inIterator = "an iterator"
)

// findNativeWait reads the wait off the stack of a greenlet that is not running. One that has ended
// counts if looping is set, since that is how a loop of short waits is mostly seen.
func findNativeWait(g traceback.Goroutine, looping bool) (w nativeWait, found bool) {
	frames := g.Frames()
	if len(frames) == 0 || betweenJobs(frames) {
		return w, false
	}
	last, known := traceback.LastWait(frames)
	switch {
	case g.Blocked():
		w.reason = g.Status
	case g.Status != "coroutine" || frames[0].Function == "runtime.Gosched":
		return w, false
	case strings.HasPrefix(frames[0].Function, "iter.Pull"): // its body waits, on a goroutine of its own
		w.reason = inIterator
	case !looping:
		return w, false
	case known:
		w.reason = last
	default:
		w.reason = onChannels
	}
	own := slices.IndexFunc(frames, func(f traceback.Frame) bool { return isUsers(f) && !f.Dependency() })
	if own < 0 { // a library has started the greenlet, or is the handler
		own = slices.IndexFunc(frames, isUsers)
	}
	if own < 0 {
		return w, true
	}
	w.location = frames[own].Location
	if own > 0 && !isPrimitive(frames[own-1]) {
		w.call = frames[own-1].ShortName()
	}
	return w, true
}

// isPrimitive reports whether f is one of Go's own ways to wait, and not a library that uses one.
func isPrimitive(f traceback.Frame) bool {
	pkg, _, _ := strings.Cut(f.Function, ".")
	return f.Standard() && slices.Contains([]string{"runtime", "sync", "time", "iter"}, pkg)
}

// place is what waits on one line have in common.
func (w nativeWait) place() nativeWait {
	if w.location != "" {
		w.reason = ""
	}
	return w
}

// String is for a sentence such as "it is waiting in ...".
func (w nativeWait) String() string {
	text := w.reason
	if w.call != "" {
		text += " inside " + w.call
	}
	if w.location != "" {
		text += " at " + w.location
	}
	return text
}

// cure says how to make the wait end at a cancellation, or nothing if it does.
func (w nativeWait) cure() string {
	switch {
	case w.reason == "IO wait": // the patch ends that
		return ""
	case w.call != "":
		return "pass greenlet.Context() to " + w.call + " or its variant that takes a context; if there is none, or the call is deferred, set the library's own time limit"
	case w.reason == "sleep":
		return "use timeshim.Sleep in place of time.Sleep, and return its error"
	case strings.HasPrefix(w.reason, "select"):
		return "give the select a case for <-greenlet.Context().Done(), and return there"
	case strings.HasPrefix(w.reason, "chan ") || w.reason == onChannels:
		return "wait in a select that has a case for <-greenlet.Context().Done(), and return there"
	case strings.HasPrefix(w.reason, "sync.WaitGroup"):
		return "start the work in a greenlet.Scope, or pass greenlet.Context() to the goroutines that it waits for"
	case strings.HasPrefix(w.reason, "sync.Cond"):
		return "use syncshim.Cond in place of sync.Cond, and return the error of Wait"
	case strings.HasPrefix(w.reason, "sync."):
		return "have the lock's holder let go sooner, or use a syncshim.Semaphore, whose Acquire can be cancelled"
	}
	return "make the wait end when greenlet.Context() does"
}
