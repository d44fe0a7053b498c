// Package greenlet spawns, joins, kills and times out the tasks of a hub.
//
//	g := greenlet.Spawn(func() error {
//		return greenlet.Timeout(time.Second, fetch)
//	})
//	err := g.Join()
//
// Cancellation is an error, and it sticks. After a kill or an expired timeout,
// socket I/O, Sleep, Yield and any call that would wait fail with [ErrKilled] or
// [ErrTimeout], until the greenlet ends or leaves the timeout. Calls that need
// not wait succeed, so deferred clean-up works; use [Shield] for clean-up that
// must wait.
package greenlet

import (
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// The errors of a cancelled call, the same values as package hub's.
var (
	ErrKilled  = hub.ErrKilled
	ErrTimeout = hub.ErrTimeout
)

// Greenlet is a task of a hub. Any goroutine may call its methods.
type Greenlet opaque

type opaque = core.Task

func (g *Greenlet) task() *core.Task {
	t := (*core.Task)(g)
	if t.Hub() == nil {
		panic("greenlet: a nil or zero Greenlet cannot be used; get one from Spawn, or from Current inside a greenlet")
	}
	return t
}

// Spawn queues the start of fn as a greenlet of the caller's hub. It never
// switches, and panics outside a hub.
//
// A panic in fn ends only that greenlet. A panic or an error that nobody takes
// goes to the hub's error handler: at once if nobody is waiting, and otherwise when
// those who waited have ended. Only the greenlet's own kill, or the end of its own
// context with no other cause, is no failure.
func Spawn(fn func() error) *Greenlet {
	t := newTask("Spawn", fn)
	t.Start()
	return (*Greenlet)(t)
}

// SpawnLater is [Spawn] with the start delayed by d.
func SpawnLater(d time.Duration, fn func() error) *Greenlet {
	t := newTask("SpawnLater", fn)
	t.StartAfter(d)
	return (*Greenlet)(t)
}

func newTask(caller string, fn func() error) *core.Task {
	h := core.CurrentHub()
	if h == nil {
		panic("greenlet: " + caller + " called outside a hub; wrap the caller in hub.Run, or use Hub.Do")
	}
	checkFunc(caller, fn != nil)
	return h.NewChild(fn)
}

func checkFunc(caller string, given bool) {
	if !given {
		panic("greenlet: " + caller + " needs a function, not nil")
	}
}

// Current returns the calling greenlet; nil in a callback or outside a hub.
func Current() *Greenlet {
	if t := core.Current(); t.IsGreenlet() {
		return (*Greenlet)(t)
	}
	return nil
}

// Yield lets every ready greenlet run before it returns. It fails if the caller
// is already killed or timed out; what comes meanwhile fails the next call. The
// 100th Yield or Sleep in a row to fail panics, since a loop is ignoring the error.
func Yield() error { return core.Current().Yield() }

// Kill makes g's blocking calls fail with [ErrKilled] from now on. It never
// switches: follow it with [Greenlet.Wait] to see g end. A greenlet killed before
// it starts is dead at once, and never runs.
func (g *Greenlet) Kill() { g.task().Kill(nil) }

// KillCause is Kill with an error that matches cause as well as [ErrKilled].
// Only the first kill counts.
func (g *Greenlet) KillCause(cause error) { g.task().Kill(cause) }

// Dead reports whether g has ended.
func (g *Greenlet) Dead() bool { return g.task().Dead() }

// Err returns g's outcome: what its function returned, a [*hub.PanicError], or
// the kill that kept it from starting. It is nil while g lives, and never parks.
// Once Err has returned a failure, the hub's error handler does not get it.
func (g *Greenlet) Err() error {
	err := wait.TakeErr(g.task())
	if g.task().Failure() != nil {
		if caller := Current(); caller != nil {
			caller.task().Scopes().NoteTaken(err)
		}
	}
	return err
}

// ID returns g's number in its hub. Main is 1, and the rest follow in spawn order.
func (g *Greenlet) ID() uint64 { return g.task().ID() }

// Name returns g's name, which is empty unless one was set.
func (g *Greenlet) Name() string { return g.task().Name() }

// SetName names g in errors, reports and dumps. From when g next runs, the name is
// also its pprof label "greenlet", in place of any others, and a task in a trace.
func (g *Greenlet) SetName(name string) { g.task().SetName(name) }

// String returns g's id and name, as reports show them.
func (g *Greenlet) String() string { return g.task().String() }

// Parent returns the greenlet that spawned g, which may have ended. It is nil if
// no greenlet called Spawn for g, and once g itself has ended, so that a line of
// ancestors is not kept in memory for ever.
func (g *Greenlet) Parent() *Greenlet { return (*Greenlet)(g.task().Parent()) }

// Hub returns the hub that g belongs to.
func (g *Greenlet) Hub() *hub.Hub { return (*hub.Hub)(g.task().Hub()) }
