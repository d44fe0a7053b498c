//go:build !unix && !windows

package transport

// HasInput reports false, since these systems cannot be asked without waiting.
func HasInput(uintptr) bool { return false }

func messageBuffer(uintptr) (size int, ok bool) { return 0, false }
func queuedBytes(uintptr) int                   { return 0 }

// KeepNonblocking has nothing to do on these systems.
func KeepNonblocking(uintptr) {}
