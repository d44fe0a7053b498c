package traceback

import (
	"fmt"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
)

// Profile returns the distinct stacks, without IDs. Its cost grows with the
// number of goroutines, but they go on running meanwhile. One that has been woken
// and has yet to run still appears to wait.
func Profile() []Goroutine {
	var text strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&text, 1) // a Builder cannot fail
	var all []Goroutine
	for entry := range strings.SplitSeq(text.String(), "\n\n") {
		if _, entry, found := strings.Cut(entry, " @ "); found {
			all = append(all, parseEntry(entry))
		}
	}
	return all
}

// parseEntry reads a line of addresses, and the line of labels that may follow.
func parseEntry(entry string) (g Goroutine) {
	addresses, rest, _ := strings.Cut(entry, "\n")
	if labels, found := strings.CutPrefix(rest, "# labels: "); found {
		g.labels, _, _ = strings.Cut(labels, "\n")
	}
	var pcs []uintptr
	for address := range strings.FieldsSeq(addresses) {
		if pc, err := strconv.ParseUint(address, 0, 64); err == nil {
			pcs = append(pcs, uintptr(pc))
		}
	}
	var calls strings.Builder
	innermost := true // no call outside the runtime has been seen
	g.Status = "runnable"
	frames := runtime.CallersFrames(pcs)
	more := len(pcs) > 0
	for more {
		var f runtime.Frame
		f, more = frames.Next()
		status, waits := waitsIn[f.Function]
		blocked := status == "syscall" || g.Status == "waiting"
		if waits && innermost && blocked {
			g.Status = status
		}
		switch {
		case f.Function == "runtime.gopark":
			g.Status = "waiting"
		case strings.HasPrefix(f.Function, "runtime.coroswitch"), strings.HasPrefix(f.Function, "iter.Pull") && innermost:
			g.Status = "coroutine"
		}
		if !strings.HasPrefix(f.Function, "runtime.") {
			innermost = innermost && (strings.HasPrefix(f.Function, "internal/") || strings.HasPrefix(f.Function, "sync."))
			fmt.Fprintf(&calls, "\n%s(...)\n\t%s:%d", f.Function, f.File, f.Line)
		}
	}
	g.Stack = fmt.Sprintf("goroutine [%s]:%s", g.Status, &calls)
	return g
}

// waitsIn gives the status that Capture would, by the function that waits.
var waitsIn = map[string]string{
	"time.Sleep":             "sleep",
	"runtime.chanrecv":       "chan receive",
	"runtime.chansend":       "chan send",
	"runtime.selectgo":       "select",
	"runtime.block":          "select (no cases)",
	"runtime.netpollblock":   "IO wait",
	"runtime.gcParkAssist":   "GC assist wait",
	"runtime.gcStart":        "GC start",
	"runtime.cgocall":        "syscall",
	"syscall.Syscall":        "syscall",
	"syscall.Syscall6":       "syscall",
	"syscall.syscall":        "syscall",
	"syscall.syscall6":       "syscall",
	"sync.(*Mutex).Lock":     "sync.Mutex.Lock",
	"sync.(*RWMutex).Lock":   "sync.RWMutex.Lock",
	"sync.(*RWMutex).RLock":  "sync.RWMutex.RLock",
	"sync.(*Cond).Wait":      "sync.Cond.Wait",
	"sync.(*WaitGroup).Wait": "sync.WaitGroup.Wait",
}

// LastWait returns the status that a goroutine had in its innermost call, if that is one that waits.
func LastWait(frames []Frame) (status string, found bool) {
	for _, f := range frames {
		status, found = waitsIn[f.Function]
		if found {
			return status, true
		}
		if f.Function == "internal/poll.runtime_pollWait" {
			return "IO wait", true
		}
		if !f.insideWait() {
			break
		}
	}
	return "", false
}

func (f Frame) insideWait() bool {
	pkg, _, _ := strings.Cut(f.Function, ".")
	return pkg == "runtime" || pkg == "sync" || strings.HasPrefix(pkg, "internal/")
}

// Label returns the value of a pprof label of g, which is from Profile, or "".
func (g Goroutine) Label(key string) string {
	_, rest, _ := strings.Cut(g.labels, strconv.Quote(key)+":")
	quoted, _ := strconv.QuotedPrefix(rest)
	value, _ := strconv.Unquote(quoted)
	return value
}
