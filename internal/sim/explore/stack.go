package explore

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

// mostShown is how many calls of a stack a failure shows.
const mostShown = 8

// A Stack is the calls of a goroutine, innermost first.
type Stack []*frame

// CallersStack returns the stack of the calling goroutine.
func CallersStack() Stack {
	const deepest = 100
	pcs := make([]uintptr, deepest)
	calls := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	var stack Stack
	for more := true; more; {
		var call runtime.Frame
		call, more = calls.Next()
		stack = append(stack, newFrame(call))
	}
	return stack
}

// StackOf returns the stack of a goroutine in a snapshot.
func StackOf(g traceback.Goroutine) Stack {
	var stack Stack
	for _, f := range g.Frames() {
		call := runtime.Frame{Function: f.Function}
		colon := strings.LastIndexByte(f.Location, ':')
		call.File = f.Location[:max(colon, 0)]
		_, _ = fmt.Sscan(f.Location[colon+1:], &call.Line) // A line that is missing stays zero.
		stack = append(stack, newFrame(call))
	}
	return stack
}

// CallersSite returns the site of an operation that the library makes for the calling goroutine. That is
// the program's innermost line, or for a goroutine of the standard library's, that of its own function.
func CallersSite(operation string) Site {
	const deepest = 64
	var pcs [deepest]uintptr
	site := Site{operation: operation}
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		for _, f := range framesAt(pc) {
			if f.role == program {
				return Site{operation: operation, caller: f}
			}
			if f.role == standard {
				site.caller = f
			}
		}
	}
	return site
}

func isProgram(f *frame) bool { return f.role == program }

// Line returns the innermost line of the program's, such as "cache.go:31", or nothing.
func (s Stack) Line() string { return s.lineWhere(isProgram) }

// TestLine is Line, but prefers a test's own file to an assertion's.
func (s Stack) TestLine() string {
	if line := s.lineWhere(func(f *frame) bool { return strings.Contains(f.Location, "_test.go:") }); line != "" {
		return line
	}
	return s.Line()
}

func (s Stack) lineWhere(wanted func(*frame) bool) string {
	if i := slices.IndexFunc(s, wanted); i >= 0 {
		return s[i].line()
	}
	return ""
}

// Panicking reports whether a panic has left the program's code, and none of that has run since.
func (s Stack) Panicking() bool {
	i := slices.IndexFunc(s, func(f *frame) bool { return isProgram(f) || f.Function == "runtime.gopanic" })
	return i >= 0 && !isProgram(s[i])
}

// testWaits are where package testing waits for a test, for parallel ones and for a fuzz target.
var testWaits = []string{"testing.(*T).Run", "testing.tRunner.func1", "testing.runFuzzTests"}

// AwaitsTests reports whether s is that of a goroutine which only waits for tests or subtests.
func (s Stack) AwaitsTests() bool {
	i := slices.IndexFunc(s, func(f *frame) bool { return !strings.HasPrefix(f.Function, "runtime.") })
	return i >= 0 && slices.Contains(testWaits, s[i].Function)
}

// Call names the call that the program's innermost line makes, as in "exec.(*Cmd).Run at cache.go:31".
// If no line of the program's has led to it, it names the standard library's call on the system.
func (s Stack) Call() string {
	i := slices.IndexFunc(s, func(f *frame) bool {
		return isProgram(f) && !f.isOfSystem() && !strings.Contains(f.Function, "._Cfunc_")
	})
	if i < 1 || s[i-1].Function == "testing.(*M).Run" {
		first := max(slices.IndexFunc(s, (*frame).isOfSystem), 0)
		i = first + slices.IndexFunc(s[first:], func(f *frame) bool { return !f.isOfSystem() })
	}
	if i > 0 {
		return s[i-1].ShortName() + " at " + s[i].line()
	}
	if i := slices.IndexFunc(s, func(f *frame) bool { return f.Function == "runtime.doInit1" }); i > 0 {
		pkg, _ := splitFunction(s[i-1].Function)
		return "a call that initialises " + pkg
	}
	return "a call of the standard library's own"
}

// isOfSystem reports whether f is in one of the packages that stand between a program and the kernel.
func (f *frame) isOfSystem() bool {
	pkg, _ := splitFunction(f.Function)
	return slices.Contains([]string{"syscall", "os", "internal/poll", "internal/syscall/unix", "golang.org/x/sys/unix"}, pkg)
}

// String lists the calls that mean something to the program's author, each on a new, indented line.
func (s Stack) String() string {
	var text strings.Builder
	shown := 0
	for _, f := range s {
		if (f.role == program || f.role == standard && !strings.HasPrefix(f.Function, "runtime/")) && shown < mostShown {
			fmt.Fprintf(&text, "\n    %s at %s", f.ShortName(), f.Location)
			shown++
		}
	}
	return text.String()
}

// testLabel is the origin of the goroutines that run a test and its subtests.
var testLabel = "a test"

// NameTest is for a process that runs only one test, and has [Origin] call that by its name.
func NameTest(name string) { testLabel = name }

// Origin says where the go statement with the given return address is, as in "from cache.go:12".
// parent is where the goroutine that made it has come to.
func Origin(pc uintptr, parent Site) string {
	calls := framesAt(pc)
	switch {
	case len(calls) == 0:
		return "from an unknown place"
	case strings.HasPrefix(calls[0].Function, "testing."):
		return testLabel
	case calls[0].Function == "time.goFunc":
		return "from a timer"
	case parent.function == calls[0].Function: // as in WaitGroup.Go
		return "from " + parent.caller.line()
	}
	return "from " + calls[0].line()
}
