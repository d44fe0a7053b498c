package explore

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

// PointKind is the kind of a point, as the patched runtime numbers them.
type PointKind int

// The kinds of point.
const (
	Before        PointKind = iota // an operation on a channel or timer, or one of package sync
	After                          // one that may have let another goroutine go on
	BeforeAtomic                   // an operation of package sync/atomic
	BeforeContext                  // a context's lock, or its Err
)

// A Site is a place in a goroutine's code. The zero value is an unknown one.
type Site struct {
	after     bool
	operation string // its name in a story
	function  string // the outermost that belongs to the operation
	caller    *frame
	within    *frame // the program's line, if caller is the standard library's
}

// String returns s as in "before Mutex.Lock at cache.go:31".
func (s Site) String() string {
	if s.operation == "" {
		return "at its start"
	}
	when := "before "
	if s.after {
		when = "after "
	}
	return when + s.operation + s.at()
}

// obscure reports whether s is a known place, with none of the program's code above it.
func (s Site) obscure() bool { return s.caller != nil && !isProgram(s.caller) && s.within == nil }

func (s Site) at() string {
	if s.caller == nil {
		return ""
	}
	if s.within != nil {
		return " at " + s.caller.line() + " under " + s.within.line()
	}
	return " at " + s.caller.line()
}

// role is what a frame means to a point beneath it.
type role uint8

const (
	operation role = iota // the runtime's channel operations and go statement, and package sync's and time's
	atomics
	contexts
	standard // the rest of the standard library, which is switched like any program
	program
	hook      // the way from an operation to its point
	machinery // its course depends on hashes or the collector, or it runs the tests
	library   // greenhub's own code, which relies on not being switched
)

// frame is one call, inlined or not.
type frame struct {
	traceback.Frame
	role      role
	operation string // its name in a story
}

// line returns where f is, as in "cache.go:31", with its package if that is not the program's.
func (f *frame) line() string {
	dir, file := path.Split(f.Location)
	if f.role == program {
		return file
	}
	return path.Base(dir) + "/" + file
}

// runtimeOperations are the runtime's functions that have points.
var runtimeOperations = map[string]string{
	"chansend1": "a send", "selectnbsend": "a select", "selectgo": "a select", "selectnbrecv": "a select",
	"chanrecv1": "a receive", "chanrecv2": "a receive", "closechan": "a close", "newproc": "a go statement",
	"greenGo": "a go statement",
}

// punctuation turns a name such as "(*Pointer[...]).Load" into "Pointer.Load".
var punctuation = strings.NewReplacer("(*", "", ")", "", "[...]", "")

func newFrame(call runtime.Frame) *frame {
	f := &frame{Frame: traceback.Frame{Function: call.Function, Location: fmt.Sprintf("%s:%d", call.File, call.Line)}}
	pkg, name := splitFunction(f.Function)
	f.operation = punctuation.Replace(name)
	switch {
	case strings.HasSuffix(call.File, "_test.go"):
		f.role = program
	case inspect.IsLibrary(f.Frame):
		f.role = library
	case !f.Standard():
		f.role = program
	case pkg == "runtime" && runtimeOperations[name] != "":
		f.operation = runtimeOperations[name]
	case strings.HasPrefix(path.Base(call.File), "greenhub_simpoint"):
		f.role = hook
	case pkg == "sync", pkg == "time", f.Function == "reflect.rselect":
	case pkg == "sync/atomic":
		f.role = atomics
		f.operation = "atomic " + strings.TrimPrefix(f.operation, "green") // the patch's stand-in for a function
	case pkg == "context":
		f.role = contexts
		f.operation = "a call on a context"
	case f.Function == "testing.(*common).setRan":
		f.role = standard // only a switch before its lock lets the race detector see a T that is used after its end
	case pkg == "runtime", pkg == "testing", pkg == "unique", pkg == "weak", strings.HasPrefix(pkg, "internal/"):
		f.role = machinery
	default:
		f.role = standard
	}
	return f
}

// splitFunction takes a name such as "sync/atomic.(*Pointer[...]).Load" apart.
func splitFunction(function string) (pkg, name string) {
	plain, _, _ := strings.Cut(function, "[")
	dir, _ := path.Split(plain)
	base, name, _ := strings.Cut(function[len(dir):], ".")
	return dir + base, name
}

// frames has the calls at each return address, innermost first. Simulations take turns, so it needs no lock.
var frames = map[uintptr][]*frame{}

func framesAt(pc uintptr) []*frame {
	if found, known := frames[pc]; known {
		return found
	}
	var found []*frame
	calls := runtime.CallersFrames([]uintptr{pc, 0}) // inlined callers are listed only if an address follows
	for more := true; more; {
		var call runtime.Frame
		call, more = calls.Next()
		if call.Function != "" {
			found = append(found, newFrame(call))
		}
	}
	frames[pc] = found
	return found
}

// FindSite returns the site of a point from the return addresses on its stack, or false if the goroutine
// must not be switched there. inStandard allows the operations that the standard library makes.
func FindSite(kind PointKind, stack []uintptr, inStandard bool) (site Site, ok bool) {
	site.after = kind == After
	for _, pc := range stack {
		for _, f := range framesAt(pc) {
			switch {
			case f.role == library:
				return site, false
			case f.role == program && site.caller == nil:
				site.caller = f
				return site, true
			case f.role == program:
				site.within = f
				return site, true
			case site.caller != nil, f.role == hook: // Only a frame of the library's can now forbid it.
			case f.isPartOf(kind):
				site.operation = f.operation
				site.function = f.Function
			case f.role == standard && inStandard:
				site.caller = f
			default:
				return site, false
			}
		}
	}
	return site, site.caller != nil
}

// isPartOf reports whether f can belong to the operation of a point. The atomics within package sync
// cannot, since their number depends on hashes.
func (f *frame) isPartOf(kind PointKind) bool {
	switch kind {
	case BeforeAtomic:
		return f.role == atomics
	case BeforeContext:
		return f.role == contexts
	case Before, After:
	}
	return f.role == operation
}
