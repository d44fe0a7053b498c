package traceback

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The budget for finding one stack, which Go gives only along with all others.
const (
	// mostStopped is how many goroutines Find stops the world for.
	mostStopped = 200
	// mostProfiled is how many goroutines are worth a profile at any time.
	mostProfiled = 5_000
	// troublePerGoroutine is over ten times what each adds to a profile.
	troublePerGoroutine = 200 * time.Microsecond
)

// Affordable reports whether trouble that has lasted so long is worth a Find.
func Affordable(lasted time.Duration) bool {
	return runtime.NumGoroutine() <= max(mostProfiled, int(lasted/troublePerGoroutine))
}

// Query describes a goroutine both ways, since a profile has no IDs.
type Query struct {
	ID int64
	// Related selects it from a profile, along with those that inherited its labels.
	Related func(Goroutine) bool
	// Match tells it from the others that are related.
	Match func(Goroutine) bool
	// Foreign selects coroutines that it cannot be running.
	Foreign func(Goroutine) bool
}

// Find returns one goroutine, unless it has ended or cannot be told from another.
// If it is running an iter.Pull body, the status and innermost calls are the body's.
func Find(q Query) (Goroutine, bool) {
	var g Goroutine
	var found bool
	var bodies []Goroutine
	if runtime.NumGoroutine() <= mostStopped {
		all := Capture().ByID()
		g, found = all[q.ID]
		bodies = bodiesFor(g, all, q.Foreign)
	} else {
		related := filter(Profile(), q.Related)
		g, found = only(filter(related, q.Match))
		bodies = filter(related, func(g Goroutine) bool { return g.activeBody() && !q.Foreign(g) })
	}
	if body, ok := only(bodies); ok && g.Status == "coroutine" {
		calls, _, _ := strings.Cut(body.Stack, "\ncreated by ")
		_, callers, _ := strings.Cut(g.Stack, "\n")
		g.Status = body.Status
		g.Stack = calls + "\n" + callers
	}
	g.Status = strings.Clone(g.Status)
	g.Stack = strings.Clone(g.Stack) // to let the snapshot go
	return g, found
}

// FindIfFew returns one goroutine, or the zero value if that would stop many others.
func FindIfFew(id int64) Goroutine {
	if runtime.NumGoroutine() > mostStopped {
		return Goroutine{}
	}
	return Capture().ByID()[id]
}

// bodiesFor returns the iter.Pull bodies that g may be running. Go records only
// who made each, so those that g made, directly or through others, come first.
func bodiesFor(g Goroutine, all map[int64]Goroutine, foreign func(Goroutine) bool) []Goroutine {
	var own, others []Goroutine
	for _, body := range all {
		if g.Status != "coroutine" || !body.activeBody() || foreign(body) {
			continue
		}
		maker := body.creator()
		for maker != g.ID && all[maker].isBody() {
			maker = all[maker].creator()
		}
		if maker == g.ID {
			own = append(own, body)
		} else {
			others = append(others, body)
		}
	}
	if len(own) > 0 {
		return own
	}
	return others
}

func (g Goroutine) isBody() bool {
	frames := slices.DeleteFunc(g.Frames(), func(f Frame) bool { return strings.HasPrefix(f.Function, "runtime.") })
	return len(frames) > 0 && strings.HasPrefix(frames[len(frames)-1].Function, "iter.Pull")
}

func (g Goroutine) activeBody() bool { return g.Status != "coroutine" && g.isBody() }

// creator returns the ID of the goroutine that made g, or zero.
func (g Goroutine) creator() int64 {
	_, rest, _ := strings.Cut(g.Stack, " in goroutine ")
	number, _, _ := strings.Cut(rest, "\n")
	id, _ := strconv.ParseInt(number, 10, 64)
	return id
}

func filter(all []Goroutine, keep func(Goroutine) bool) []Goroutine {
	return slices.DeleteFunc(slices.Clone(all), func(g Goroutine) bool { return !keep(g) })
}

func only(all []Goroutine) (Goroutine, bool) {
	if len(all) != 1 {
		return Goroutine{}, false
	}
	return all[0], true
}
