package runtime

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/kernel"
	"github.com/greenhub/greenhub/internal/transport"
)

// hooks is a simulation as Go's patched runtime sees it. Only the baton's holder calls it.
type hooks struct {
	*kernel.Kernel
	chance
	keyOrder
	cleanups

	world     *World
	polls     int // in this step
	variables map[variable]*any
	atEnd     list.List[func()]
}

// variable names what some object of the standard library keeps for one run.
type variable struct {
	owner unsafe.Pointer
	site  *core.Site
}

func (h *hooks) init(w *World, seed uint64) {
	h.world = w
	h.chance = chance{seed: seed, step: 1}
	h.variables = map[variable]*any{}
	h.Kernel = kernel.New(w.network, func() uint64 { return h.Rand(cryptoStream) }, h.Differs)
	h.keyOrder = keyOrder{serials: map[unsafe.Pointer]int{}, random: func() uint64 { return h.Rand(mapStream) }}
}

// Now reads the clocks of the caller's host, in nanoseconds.
func (h *hooks) Now() (wall, mono int64) { return h.world.clocks(true) }

// After rings alarm after d, unless the caller's host has crashed by then.
func (h *hooks) After(d int64, alarm interface{ Ring() }) interface{ Stop() bool } {
	timer := h.world.hub.NewTimer(h.site(), alarm.Ring)
	timer.Reset(h.world.whole.align(time.Duration(d)))
	return timer
}

// A goroutine that polls this often in one step is taken to be spinning until another
// acts or time passes, as grpc-go does on a connection that has just broken.
const (
	spinPolls = 10_000
	spinPause = time.Millisecond // about what those polls take on a real machine
)

// Polled counts a look at the clock or a context, and returns how long the caller must sleep.
func (h *hooks) Polled() (pause int64) {
	h.world.whole.tick()
	h.polls++
	if h.polls < spinPolls {
		return 0
	}
	return int64(spinPause)
}

func (h *hooks) site() *core.Site { return h.world.hub.Running().Site() }

// Site identifies the caller's host in its present life. It is never a nil interface.
func (h *hooks) Site() any {
	if site := h.site(); site != nil {
		return site
	}
	return h // main's host has no Site, and h differs from run to run
}

// MoveTo puts a greenlet that has just started on a Site, or ends it if that has crashed.
func (h *hooks) MoveTo(place any) {
	site, _ := place.(*core.Site)
	t := h.world.hub.Running()
	t.Place(site)
	if site != nil && site.Down {
		h.world.Halt(t)
		h.world.StopIfHalted()
	} else if h.world.Busy(t) {
		t.GiveWay()
	}
}

// Shared returns owner's variable for this run.
func (h *hooks) Shared(owner unsafe.Pointer) *any { return h.variable(variable{owner, nil}) }

// Local returns owner's variable for the caller's Site.
func (h *hooks) Local(owner unsafe.Pointer) *any { return h.variable(variable{owner, h.site()}) }

func (h *hooks) variable(name variable) *any {
	value := h.variables[name]
	if value == nil {
		value = new(any)
		h.variables[name] = value
	}
	return value
}

// AtEnd arranges for leftover.End to be called once every greenlet has ended.
func (h *hooks) AtEnd(leftover interface{ End() }) (forget func()) {
	entry := &list.Node[func()]{Value: leftover.End}
	h.atEnd.PushBack(entry)
	return func() { h.atEnd.Remove(entry) }
}

// Panicked fails the run, for a goroutine whose panic nothing has recovered.
func (h *hooks) Panicked(value any) {
	w := h.world
	stack := explore.CallersStack()
	w.verdict.note("panic at " + stack.Line())
	if w.whole.End == nil {
		w.hub.Stop(fmt.Errorf("%s: %w", w.hub.Running(), fault.Panic(value)))
		return
	}
	w.hub.Stop(fmt.Errorf("panic: %v\n  %s:%s", value, w.freedom.explorer.Label(w.hub.Running()), stack))
	w.whole.endIfStopping(w)
}

// Exited fails the run, for a call of os.Exit.
func (h *hooks) Exited(code int) {
	w := h.world
	if w.whole.End == nil {
		w.hub.Stop(fmt.Errorf("sim: os.Exit(%d) was called on %s:\n%s", code, w.network.CurrentHost().Name, debug.Stack()))
		return
	}
	native.Hide()
	w.noticeDeadlock()
	w.verdict.note(fmt.Sprintf("os.Exit(%d)", code))
	w.whole.End(cmp.Or[error](w.hub.Failure(), &Exit{code, explore.CallersStack()}))
}

// Syscall answers a system call.
func (h *hooks) Syscall(trap uintptr, words *[6]uintptr, stack *[6]unsafe.Pointer) (result, errno uintptr) {
	result, errno = h.Kernel.Syscall(trap, words, stack)
	if kernel.Refuses(errno) {
		h.world.Refuse()
	}
	return result, errno
}

// forgetAddresses lets go of the program's objects that the run has kept, for the collector's sake.
func (h *hooks) forgetAddresses() {
	clear(h.serials)
	for name, value := range h.variables {
		if _, isFreeList := (*value).(*[]any); isFreeList {
			delete(h.variables, name)
		}
	}
}

// LookupHost resolves a name. It ignores cancellation, since package net decides whether
// a cancelled greenlet may look a name up.
func (h *hooks) LookupHost(name string) (addrs []string, err error) {
	err = core.Shield(func() error {
		found, err := h.world.network.LookupHost(context.Background(), transport.Query{}, "ip", name)
		for _, ip := range found {
			addrs = append(addrs, ip.String())
		}
		return err
	})
	return addrs, err
}
