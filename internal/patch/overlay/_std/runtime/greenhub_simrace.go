//go:build race && linux

package runtime

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// The detector can ignore a goroutine's reads and writes, although Go has no call for that. The two nest.

//go:cgo_import_static _ZN6__tsan17ThreadIgnoreBeginEPNS_11ThreadStateEm
//go:linkname greenIgnoreBegin _ZN6__tsan17ThreadIgnoreBeginEPNS_11ThreadStateEm
var greenIgnoreBegin byte

//go:cgo_import_static _ZN6__tsan15ThreadIgnoreEndEPNS_11ThreadStateE
//go:linkname greenIgnoreEnd _ZN6__tsan15ThreadIgnoreEndEPNS_11ThreadStateE
var greenIgnoreEnd byte

type greenMuting struct{}

// greenMute hides the caller's accesses and synchronisation from the detector, until the result's end.
func greenMute() greenMuting {
	RaceDisable()
	racecall(&greenIgnoreBegin, getg().racectx, 0, 0, 0)
	return greenMuting{}
}

func (greenMuting) end() {
	racecall(&greenIgnoreEnd, getg().racectx, 0, 0, 0)
	RaceEnable()
}

// becomeStrict is called by the first greenlet of h, before there is another.
func (h *greenHub) becomeStrict() {
	h.strict = true
	h.host = greenMutedHost{h.host}
	h.sim = greenMutedSim{h.sim}
}

func (greenAPI) Races() int { return RaceErrors() }

// noteSetter orders the caller before each firing of t.
func (t *greenTimer) noteSetter() {
	if GreenStrict() {
		ignoring := greenEnableRace()
		racerelease(unsafe.Pointer(t))
		greenRestoreRace(ignoring)
	}
}

// fire calls the timer's function. In a strict hub it does so as a new goroutine that follows
// whoever set the timer. The loop is muted here, so that goroutine inherits nothing from it.
func (t *greenTimer) fire() {
	if !GreenStrict() {
		t.owner.f(t.owner.arg, 0, 0)
		return
	}
	gp := getg()
	loop, ignoring := gp.racectx, gp.raceignore
	gp.racectx = racectxstart(abi.FuncPCABIInternal((*greenTimer).fire)+sys.PCQuantum, loop)
	gp.raceignore = 0
	racecall(&greenIgnoreBegin, gp.racectx, 0, 0, 0) // every firing has the loop's stack, and would race on it
	raceacquire(unsafe.Pointer(t))
	t.owner.f(t.owner.arg, 0, 0)
	racecall(&greenIgnoreEnd, gp.racectx, 0, 0, 0)
	racectxend(gp.racectx)
	gp.racectx = loop
	gp.raceignore = ignoring
}
