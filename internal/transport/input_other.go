//go:build !unix && !windows

package transport

// HasInput reports false, since these systems cannot be asked without waiting.
func HasInput(uintptr) bool { return false }
