package runtime

import "unsafe"

// This file is what the base patch knows of simulations: that there are none. The compiler
// drops the code that these declarations guard. The greenhub_sim files document them.

const GreenHasSimulator = false

type (
	greenHubSimulation  struct{}
	greenMarkSimulation struct{}
)

func GreenSimulating() bool              { return false }
func GreenPolled()                       {}
func GreenLocal(unsafe.Pointer, any) any { return nil }

func GreenBeforeOp(uintptr) {}
func GreenAfterOp()         {}
func GreenBeforeContext()   {}
func GreenLockingContext()  {}
func GreenUnlockedContext() {}

func (*greenHub) simulated() bool      { return false }
func (*greenHub) noteIntruder(*g)      {}
func (*greenMark) noteWait(waitReason) {}

func greenEnterLibrary()                   {}
func (*greenHub) isStrict() bool           { return false }
func (*greenMark) noteGoStatement()        {}
func (*greenMark) followsParentOnly() bool { return false }

func (*timer) greenStartSimulated(int64, int64, func(any, uintptr, int64), any) bool { return false }

func (*pollDesc) greenWatchSimulated(func(read, write, unusual bool)) (stop func(), simulated bool) {
	return nil, false
}

func (*coro) greenBeforeSwitch() (after func()) { return nil }
