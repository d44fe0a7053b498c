//go:build !(linux && (amd64 || arm64))

package kernel

import (
	"os"
	"unsafe"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// Supported says whether there is a Kernel for this system.
const Supported = false

// Kernel does nothing on this system.
type Kernel struct{ Run Run }

// New must not be called on this system.
func New(*network.World, func() uint64, func(string)) *Kernel { return nil }

// Refuses is never reached.
func Refuses(uintptr) bool { return false }

// None of the methods is ever reached.
func (*Kernel) Syscall(uintptr, *[6]uintptr, *[6]unsafe.Pointer) (result, errno uintptr) { return 0, 0 }
func (*Kernel) Watch(int, func(read, write, unusual bool)) (stop func())                 { return nil }
func (*Kernel) Process() any                                                             { return nil }
func (*Kernel) Signal(*network.Host, os.Signal) error                                    { return nil }
func (*Kernel) NoteRefusal(string)                                                       {}
func (*Kernel) Close()                                                                   {}
func (*Kernel) Fault(uintptr) string                                                     { return "" }
func (*Kernel) Unmap()                                                                   {}
