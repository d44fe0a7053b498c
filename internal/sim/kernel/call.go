//go:build linux && (amd64 || arm64)

package kernel

import (
	"syscall"
	"unsafe"
)

// call is one system call. Nothing may keep it, or memory that it points to.
type call struct {
	trap  uintptr
	words *[6]uintptr
	// stack holds the arguments that point into the caller's stack, where Go
	// adjusts them if that moves.
	stack *[6]unsafe.Pointer
}

// int returns an argument that is a C int.
func (c call) int(i int) int { return int(int32(c.words[i])) }

// int64 returns an argument that is a size or an offset.
func (c call) int64(i int) int64 { return int64(c.words[i]) }

// pointer returns an argument that is the address of a T, or nil.
func pointer[T any](c call, i int) *T {
	if p := c.stack[i]; p != nil {
		return (*T)(p)
	}
	return *(**T)(unsafe.Pointer(&c.words[i]))
}

// bytes returns the buffer whose address is argument i, and whose length is the next.
func (c call) bytes(i int) []byte {
	if c.words[i+1] == 0 {
		return nil
	}
	return unsafe.Slice(pointer[byte](c, i), c.words[i+1])
}

// passOn makes the call on the real kernel.
func (c call) passOn() (int64, error) {
	w, s := *c.words, c.stack
	for i := range w {
		if s[i] != nil {
			w[i] = 0
		}
	}
	// The stack cannot move between these sums and the call.
	result, _, errno := syscall.Syscall6(c.trap, w[0]+uintptr(s[0]), w[1]+uintptr(s[1]), w[2]+uintptr(s[2]),
		w[3]+uintptr(s[3]), w[4]+uintptr(s[4]), w[5]+uintptr(s[5]))
	if errno != 0 {
		return 0, errno
	}
	return int64(result), nil
}
