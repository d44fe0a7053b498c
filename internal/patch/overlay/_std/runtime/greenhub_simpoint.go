package runtime

import (
	"internal/abi"
	"unsafe"
)

// A point is a place at which a simulation may switch out a goroutine that does not wait.
// The library's explore.PointKind has the same numbers.
const (
	greenBeforePoint = iota
	greenAfterPoint
	greenAtomicPoint
	greenContextPoint
)

// greenPointDepth is how many calls above a point the library looks at.
const greenPointDepth = 32

// greenHasPoints says that some simulation has asked for points, which until then cost one load.
var greenHasPoints bool

func (greenAPI) OfferPoints() {
	getg().green.hub.points = true
	greenHasPoints = true
	getg().green.hub.becomeStrict()
}

// GreenBeforeOp precedes an operation on a channel, a timer or a type of package sync. object is only
// compared with those of other operations, and zero stands for any.
func GreenBeforeOp(object uintptr) { greenPoint(greenBeforePoint, object) }

// GreenAfterOp follows an operation that may have let another goroutine go on.
func GreenAfterOp() { greenPoint(greenAfterPoint, 0) }

// GreenBeforeAtomic is GreenBeforeOp for package sync/atomic.
func GreenBeforeAtomic(object uintptr) {
	if greenHasPoints && !greenCountsCoverage(object) {
		greenOfferSwitch(greenAtomicPoint, object)
	}
}

// GreenBeforeContext is GreenBeforeOp for a look at a context.
func GreenBeforeContext() { greenPoint(greenContextPoint, 0) }

// GreenLockingContext precedes the lock of a context, and GreenUnlockedContext follows its release.
// There is no point in between, since the hub's loop takes those locks too, and cannot wait.
func GreenLockingContext() {
	GreenBeforeContext()
	if m := getg().green; m != nil {
		m.contextLocks++
	}
}

func GreenUnlockedContext() {
	if m := getg().green; m != nil {
		m.contextLocks--
	}
}

func greenPoint(kind int, object uintptr) {
	if greenHasPoints {
		greenOfferSwitch(kind, object)
	}
}

//go:noinline
//go:yeswritebarrierrec
func greenOfferSwitch(kind int, object uintptr) {
	gp := getg()
	m := greenSwitching()
	if m == nil || !m.hub.points || m.contextLocks > 0 || greenSimulating() == nil {
		return
	}
	unshared := gp.stack.lo <= object && object < gp.stack.hi
	if unshared {
		return
	}
	var stack [greenPointDepth]uintptr
	depth := fpTracebackPCs(unsafe.Pointer(getfp()), stack[:])
	onStack := (*[greenPointDepth]uintptr)(abi.NoEscape(unsafe.Pointer(&stack)))
	m.hidden++
	giveWay := m.hub.sim.Point(kind, object, onStack[:depth])
	m.hidden--
	if giveWay {
		greenYield()
	}
}
