package native

import "unsafe"

// Simulator is what the simulation's patch adds to Runtime. The holder of a simulation's baton calls it.
type Simulator interface {
	// Simulate has the runtime ask hooks for the time, chance and system calls of the caller's hub.
	Simulate(hooks any)
	// OfferPoints has it also ask whether to switch, around each synchronisation. Under -race the
	// hub is strict from then on: its baton orders only those who call ID or return from Switch.
	OfferPoints()
	// Muted calls fn. In a strict hub the race detector sees neither its accesses nor its synchronisation.
	Muted(fn func())
	// Races returns how many data races the detector has reported in this process.
	Races() int
	// SimulateWhole is for the initialisation of package sim, in a process that greenhub explore has
	// started for a seed. simulate is then given the rest of the program, and must not return.
	SimulateWhole(simulate func(program func()))
	// Coverage returns the counters of -cover themselves, and the packages in the order that numbers them.
	Coverage() (counters []uint32, packages []string)
	// FindLeaks says which of the marks wait for something that only others like them can reach.
	FindLeaks(suspects []Handle) (leaked []bool)
	// Terminate ends the goroutine of a mark that is in no queue of the hub's, and Vanish
	// the caller. None of their code runs, not even a defer.
	Terminate(mark Handle)
	Vanish()
	// Intruder returns the first goroutine of the hub's that was woken from outside it, or zero.
	Intruder() int64
	// Creator returns the address of the go statement that made mark's goroutine.
	Creator(mark Handle) uintptr
	// MakeTime stores a time.Time with the given readings, in nanoseconds.
	MakeTime(wall, mono int64, time unsafe.Pointer)
	// InHeap reports whether p is memory that the collector allocated.
	InHeap(p unsafe.Pointer) bool
}

// PatchSimulator returns the runtime's simulator. It is nil in an ordinary build, and under the base patch.
func PatchSimulator() Simulator {
	simulator, _ := Patch.(Simulator)
	return simulator
}
