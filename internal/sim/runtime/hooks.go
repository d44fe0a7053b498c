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

	world    *World
	polls    int // in this step
	shared   variables
	lives    map[*core.Site]*life
	latest   *life  // the last that was looked up, or nil
	lockings uint64 // how many locks have been taken
	atEnd    list.List[func()]
}

func (h *hooks) init(w *World, seed uint64) {
	h.world = w
	h.chance = chance{seed: seed, step: 1}
	h.shared = variables{}
	h.lives = map[*core.Site]*life{}
	h.Kernel = kernel.New(w.network, func() uint64 { return h.Rand(cryptoStream) }, h.Differs)
	h.Run = h
	h.keyOrder = keyOrder{serials: newSerials(), random: func() uint64 { return h.Rand(mapStream) }}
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
	if site.IsDown() {
		h.world.Halt(t)
		h.world.StopIfHalted()
	} else if h.world.Busy(t) {
		t.GiveWay()
	}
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

// Exited is told of a call of os.Exit. A success ends the process of any host but main's. Anything else
// fails the run, since that is how a program such as a server that cannot boot reports a failure.
func (h *hooks) Exited(code int) {
	w := h.world
	if code == 0 && h.site() != nil {
		host := w.network.CurrentHost()
		host.NoteFault("exit with status 0")
		host.Kill()
		return
	}
	if w.whole.End == nil {
		w.hub.Stop(fmt.Errorf("sim: os.Exit(%d) was called on %s:\n%s", code, w.network.CurrentHost().Name, debug.Stack()))
		return
	}
	native.Hide()
	w.noticeDeadlock()
	w.verdict.note(fmt.Sprintf("os.Exit(%d)", code))
	w.whole.End(cmp.Or[error](w.hub.Failure(), &Exit{code, explore.CallersStack()}))
}

// Exit is Exited for the kernel. It does not return.
func (h *hooks) Exit(code int) {
	h.Exited(code)
	native.PatchSimulator().Vanish()
}

// Fail ends the run, for the kernel.
func (h *hooks) Fail(err error) {
	h.world.hub.Stop(err)
	h.world.whole.endIfStopping(h.world)
}

// IsWhole reports whether the run is all there is to its process.
func (h *hooks) IsWhole() bool { return h.world.whole.End != nil }

// Syscall answers a system call.
func (h *hooks) Syscall(trap uintptr, words *[6]uintptr, stack *[6]unsafe.Pointer) (result, errno uintptr) {
	result, errno = h.Kernel.Syscall(trap, words, stack)
	if kernel.Refuses(errno) {
		h.world.Refuse()
	}
	return result, errno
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
