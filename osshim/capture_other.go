//go:build !linux

package osshim

// Only Linux shows that two descriptors are the ends of one pipe.

func noteReader(*File)                {}
func drainedByAGreenlet(uintptr) bool { return false }
