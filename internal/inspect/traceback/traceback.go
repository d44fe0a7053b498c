// Package traceback reads the stacks of other goroutines, which the runtime
// gives only as text.
package traceback

import (
	"iter"
	"runtime"
	"strconv"
	"strings"
)

// usualStackSize is generous, since a buffer too small means stopping the world again.
const usualStackSize = 2 << 10

// Snapshot is the text of every goroutine's stack.
type Snapshot string

// Goroutine is one goroutine of a Snapshot or a Profile.
type Goroutine struct {
	ID     int64
	Status string // such as "runnable" or "chan receive"
	Stack  string // as in a panic, header included

	labels string // as a profile prints them
}

// Capture stops the world for a time that grows with the number of goroutines.
func Capture() Snapshot {
	for size := (runtime.NumGoroutine() + 16) * usualStackSize; ; size *= 2 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			return Snapshot(buf[:n])
		}
	}
}

// ByID returns every goroutine.
func (s Snapshot) ByID() map[int64]Goroutine {
	byID := make(map[int64]Goroutine)
	for g := range s.all() {
		byID[g.ID] = g
	}
	return byID
}

func (s Snapshot) all() iter.Seq[Goroutine] {
	return func(yield func(Goroutine) bool) {
		for stack := range strings.SplitSeq(string(s), "\n\n") {
			if g, ok := parse(stack); ok && !yield(g) {
				return
			}
		}
	}
}

// parse reads a header such as "goroutine 7 [sleep, 2 minutes]:".
func parse(stack string) (Goroutine, bool) {
	header, _, _ := strings.Cut(stack, "\n")
	number, rest, _ := strings.Cut(strings.TrimPrefix(header, "goroutine "), " ")
	id, err := strconv.ParseInt(number, 10, 64)
	_, status, _ := strings.Cut(rest, "[")
	for _, end := range []string{"]", ",", " labels:", " (scan)"} {
		status, _, _ = strings.Cut(status, end)
	}
	return Goroutine{ID: id, Status: status, Stack: strings.TrimSuffix(stack, "\n")}, err == nil
}

// Blocked reports whether g waits for something other than a core, the
// collector or an iterator that it drives.
func (g Goroutine) Blocked() bool {
	switch g.Status {
	case "running", "runnable", "preempted", "copystack", "coroutine":
		return false
	}
	return !strings.Contains(g.Status, "GC") && !strings.HasPrefix(g.Status, "garbage collection")
}
