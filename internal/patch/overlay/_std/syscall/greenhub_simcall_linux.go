package syscall

import (
	"runtime"
	_ "unsafe"
)

// greenSecondResult returns what is in the register of a call's second result. Linux leaves
// that alone, so it still holds an argument.
func greenSecondResult(a2, a3, errno uintptr) uintptr {
	switch {
	case errno != 0:
		return 0
	case runtime.GOARCH == "amd64":
		return a3
	}
	return a2
}

// The calls that cannot fail have assembly of their own, here and in golang.org/x/sys/unix. No overlay
// reaches a module, so the greenhub command has the assembler rename that package's two functions,
// and these take their names. Their arguments may point into the stack, so they must not grow it.

//go:linkname greenRawSyscallNoError golang.org/x/sys/unix.RawSyscallNoError
//go:nosplit
func greenRawSyscallNoError(trap, a1, a2, a3 uintptr) (r1, r2 uintptr) {
	if runtime.GreenSimulatesCall(a1) {
		r, errno := runtime.GreenSyscall(trap, a1, a2, a3, 0, 0, 0)
		return r, greenSecondResult(a2, a3, errno)
	}
	return rawSyscallNoError(trap, a1, a2, a3)
}

//go:linkname greenSyscallNoError golang.org/x/sys/unix.SyscallNoError
//go:nosplit
//go:norace
func greenSyscallNoError(trap, a1, a2, a3 uintptr) (r1, r2 uintptr) {
	if runtime.GreenSimulatesCall(a1) {
		r, errno := runtime.GreenSyscall(trap, a1, a2, a3, 0, 0, 0)
		return r, greenSecondResult(a2, a3, errno)
	}
	runtime_entersyscall()
	r1, r2 = rawSyscallNoError(trap, a1, a2, a3)
	runtime_exitsyscall()
	return r1, r2
}
