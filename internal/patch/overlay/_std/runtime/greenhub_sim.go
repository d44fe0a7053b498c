package runtime

import "unsafe"

// greenSim is the library's side of a simulation: its hooks in internal/sim/runtime, where the
// methods are documented. Only the baton's holder calls them.
type greenSim interface {
	Now() (wall, mono int64)
	After(d int64, alarm interface{ Ring() }) (timer interface{ Stop() bool })
	Polled() (pause int64)
	Point(kind int, object uintptr, stack []uintptr) (giveWay bool)

	Rand(stream int) uint64
	NoteKey(typ any, key unsafe.Pointer)
	Order(typ any, keys unsafe.Pointer, n int)

	Site() any
	MoveTo(site any)
	Shared(key unsafe.Pointer) *any
	Local(key unsafe.Pointer) *any
	AtEnd(left interface{ End() }) (forget func())
	Process() any
	Locked(address unsafe.Pointer, lock interface{ Abandon() })
	Unlocked(address unsafe.Pointer)
	Panicked(value any)
	Exited(code int)
	Refused()
	Differs(how string)
	TestFails()
	Cleanup(fn func())
	TestContext() any

	Syscall(trap uintptr, words *[6]uintptr, stack *[6]unsafe.Pointer) (result, errno uintptr)
	Fault(address uintptr) string
	Watch(fd int, ready func(read, write, unusual bool)) (stop func())
	LookupHost(name string) ([]string, error)
}

// GreenHasSimulator tells the base patch's files which patch they are part of.
const GreenHasSimulator = true

// greenCPUs is how many processors every simulated host has.
const greenCPUs = 4

// greenSetProcs is GOMAXPROCS. Each host remembers its setting, which changes nothing else.
func greenSetProcs(n int) (previous int) {
	setting := GreenLocalVariable(unsafe.Pointer(&gomaxprocs))
	previous, isSet := (*setting).(int)
	if !isSet {
		previous = greenCPUs
	}
	if n > 0 {
		*setting = n
	}
	return previous
}

// greenHubSimulation is the simulator's part of a greenHub.
type greenHubSimulation struct {
	sim      greenSim // nil unless the hub is simulated
	points   bool     // it may switch goroutines that do not wait
	strict   bool     // the race detector sees only the program's own synchronisation
	intruder guintptr // the first of its greenlets that was woken from outside it
}

func (h *greenHub) simulated() bool { return h.sim != nil }

// greenMarkSimulation is the simulator's part of a greenMark.
type greenMarkSimulation struct {
	// These tell Terminate what the greenlet waits in.
	sleep  interface{ Stop() bool }
	reason waitReason

	suspect      bool  // FindLeaks is looking at it
	parentOnly   bool  // see followsParentOnly
	contextLocks int32 // how many it holds
}

// noteWait precedes each wait that passes the baton on.
func (m *greenMark) noteWait(reason waitReason) {
	m.reason = reason
	if reason.isIdleInSynctest() {
		greenRestInBubble()
	}
}

// Simulate and the other methods of greenAPI in the greenhub_sim files implement the
// library's native.Simulator, where they are documented.
func (greenAPI) Simulate(sim any) {
	getg().green.hub.sim = sim.(greenSim)
	greenOrderMaps()
}

// greenSimulating returns the caller's simulation. Hidden code is in the real world,
// and so is a hub's loop unless it is running a callback.
//
//go:nosplit
func greenSimulating() greenSim {
	gp := getg()
	m := gp.green
	if m == nil || m.hub.sim == nil {
		return nil
	}
	inRealWorld := m.hidden != 0 || gp.greenDaemon || gp.m.locks != 0
	if inRealWorld {
		return nil
	}
	return m.hub.sim
}

// GreenSimulating reports whether the caller is in a simulation. The functions below
// that do not check are only for one that is.
func GreenSimulating() bool { return getg().green != nil && greenSimulating() != nil }

// greenEnter returns the caller's simulation, and hides the caller until GreenReveal.
func greenEnter() greenSim {
	GreenHide()
	return getg().green.hub.sim
}

// GreenSite returns the caller's host, in its present life.
func GreenSite() any { return getg().green.hub.sim.Site() }

// GreenMoveTo puts the caller, which has just started, on site. If that has crashed it does not return.
func GreenMoveTo(site any) { getg().green.hub.sim.MoveTo(site) }

// GreenAtEnd has the caller's simulation call left.End once all its greenlets have ended,
// unless forget has been called by then. If left has a method Abandon, that is called
// when the life of the caller's host ends.
func GreenAtEnd(left interface{ End() }) (forget func()) { return getg().green.hub.sim.AtEnd(left) }

// GreenLookupHost resolves a name in the caller's simulation.
func GreenLookupHost(name string) ([]string, error) { return getg().green.hub.sim.LookupHost(name) }

// greenUnrecovered makes a panic the failure of its simulation, not of the process.
func greenUnrecovered(p *_panic) {
	if s := greenSimulating(); s != nil && GreenSwitches() {
		s.Panicked(p.arg)
		greenVanish()
	}
	preprintpanics(p)
}

// greenFatal does the same for a misuse of a lock, which no recover can catch.
func greenFatal(text string) {
	if s := greenSimulating(); s != nil && GreenSwitches() {
		s.Panicked(plainError(text))
		greenVanish()
	}
}

// GreenExit does the same for os.Exit, which may end no more than the caller's host.
func GreenExit(code int) {
	getg().green.hub.sim.Exited(code)
	greenVanish()
}

// GreenRefuse returns the errno for a call that a simulation cannot make.
func GreenRefuse() uintptr {
	greenEnter().Refused()
	GreenReveal()
	return GreenNotSimulated
}

// GreenDiffers tells the caller's simulation, if it is in one, how a call works differently there.
func GreenDiffers(how string) {
	if GreenSimulating() {
		greenEnter().Differs(how)
		GreenReveal()
	}
}

// GreenTestFails tells it that the caller is failing a test.
func GreenTestFails() {
	greenEnter().TestFails()
	GreenReveal()
}

// GreenCleanup and GreenTestContext stand in for a test's Cleanup and Context.
func GreenCleanup(fn func()) { getg().green.hub.sim.Cleanup(fn) }
func GreenTestContext() any  { return getg().green.hub.sim.TestContext() }

// noteIntruder is told that gp has been woken or added, perhaps from outside h.
//
//go:nowritebarrierrec
func (h *greenHub) noteIntruder(gp *g) {
	if h.sim != nil && !h.held() {
		h.intruder.cas(0, guintptr(unsafe.Pointer(gp)))
	}
}

func (greenAPI) Intruder() int64 {
	if gp := getg().green.hub.intruder.ptr(); gp != nil {
		return int64(gp.goid)
	}
	return 0
}

func (greenAPI) InHeap(p unsafe.Pointer) bool { return spanOfHeap(uintptr(p)) != nil }

func (greenAPI) Creator(mark unsafe.Pointer) uintptr { return (*greenMark)(mark).g.ptr().gopc }
