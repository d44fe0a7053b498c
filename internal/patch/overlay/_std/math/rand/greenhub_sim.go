package rand

import (
	"runtime"
	"unsafe"
)

// greenSeeded returns where the caller's host keeps the generator that Seed has made, if it has.
func greenSeeded() *any { return runtime.GreenLocal(unsafe.Pointer(&globalRandGenerator)) }

// greenGlobal is globalRand in a simulation. It follows the run's seed until the program gives its own.
func greenGlobal() *Rand {
	if seeded, ok := (*greenSeeded()).(*Rand); ok {
		return seeded
	}
	return &Rand{src: &runtimeSource{}, s64: &runtimeSource{}}
}

// greenSeed is Seed in a simulation.
func greenSeed(seed int64) {
	if randseednop.Value() == "0" {
		r := New(new(lockedSource))
		r.Seed(seed)
		*greenSeeded() = r
	}
}
