//go:build !linux

package oneshot

// Kernel is Plain on this system.
func Kernel() Timer { return Plain() }
