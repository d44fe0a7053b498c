package runtime

import (
	"internal/abi"
	"unsafe"
)

const (
	// GreenFirstDescriptor is where a simulation's descriptors begin.
	GreenFirstDescriptor = 1 << 30
	// GreenNotSimulated is the errno of a system call that a simulation refuses.
	GreenNotSimulated = 4000
)

// GreenSimulatesCall reports whether a system call with this first argument is for
// GreenSyscall. One on a simulated descriptor is, even from hidden code.
//
//go:nosplit
func GreenSimulatesCall(first uintptr) bool {
	m := getg().green
	if m == nil || m.hub.sim == nil {
		return false
	}
	return first/GreenFirstDescriptor == 1 || greenSimulating() != nil
}

// GreenSyscall has the simulation answer a system call. Its callers cannot grow the stack, and
// leave little of it when they are not optimised. So it only notes where the stack is, before that can move.
//
//go:nosplit
//go:noinline
func GreenSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (result, errno uintptr) {
	return greenSyscall(trap, a1, a2, a3, a4, a5, a6, getg().stack)
}

// greenSyscall makes pointers again of the arguments that pointed into the stack at its old
// place. It calls nothing until then, so the stack cannot move a second time.
//
//go:noinline
func greenSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr, old stack) (result, errno uintptr) {
	gp := getg()
	words := [6]uintptr{a1, a2, a3, a4, a5, a6}
	var pointers [6]unsafe.Pointer
	for i, word := range &words {
		if old.lo <= word && word < old.hi {
			moved := gp.stack.hi - (old.hi - word)
			pointers[i] = *(*unsafe.Pointer)(unsafe.Pointer(&moved))
		}
	}
	wordsOnStack := (*[6]uintptr)(abi.NoEscape(unsafe.Pointer(&words)))
	pointersOnStack := (*[6]unsafe.Pointer)(abi.NoEscape(unsafe.Pointer(&pointers)))
	m := gp.green
	m.hidden++
	result, errno = m.hub.sim.Syscall(trap, wordsOnStack, pointersOnStack)
	m.hidden--
	return result, errno
}

// greenWatchSimulated is GreenWatch for a simulated descriptor. It does nothing for a real one.
func (pd *pollDesc) greenWatchSimulated(ready func(read, write, unusual bool)) (stop func(), simulated bool) {
	if pd.fd < GreenFirstDescriptor {
		return nil, false
	}
	if s := getg().green.hub.sim; s != nil {
		stop = s.Watch(int(pd.fd), ready)
	}
	return stop, true
}
