package runtime

import "unsafe"

// The collector can tell which goroutines wait for something that no other can reach. Those that
// are no suspects are taken to be able to run, so that what they hold counts as reachable.

// greenFindingLeaks says that the collector is doing that for a simulation.
var greenFindingLeaks bool

func (greenAPI) FindLeaks(suspects []unsafe.Pointer) (leaked []bool) {
	leaked = make([]bool, len(suspects))
	for _, mark := range suspects {
		(*greenMark)(mark).suspect = true
	}
	GreenHide()
	greenFindingLeaks = true
	goroutineLeakGC()
	greenFindingLeaks = false
	GreenReveal()
	for i, mark := range suspects {
		m := (*greenMark)(mark)
		m.suspect = false
		leaked[i] = m.g.ptr().atomicstatus.CompareAndSwap(_Gleaked, _Gwaiting) // Terminate must be able to wake it
	}
	return leaked
}

func greenAboveSuspicion(gp *g) bool {
	return greenFindingLeaks && (gp.green == nil || !gp.green.suspect)
}
