package rand

import (
	"runtime"
	"unsafe"
)

// greenSeeded is the key under which a host keeps the generator that Seed has made, if it has.
func greenSeeded() unsafe.Pointer { return unsafe.Pointer(&globalRandGenerator) }

// greenGlobal is globalRand in a simulation. It follows the run's seed until the program gives its own.
func greenGlobal() *Rand {
	if seeded, ok := runtime.GreenLocal(greenSeeded(), nil).(*Rand); ok {
		return seeded
	}
	return &Rand{src: &runtimeSource{}, s64: &runtimeSource{}}
}

// greenSeed is Seed in a simulation.
func greenSeed(seed int64) {
	if randseednop.Value() == "0" {
		r := New(new(lockedSource))
		r.Seed(seed)
		runtime.GreenSetLocal(greenSeeded(), r)
	}
}
