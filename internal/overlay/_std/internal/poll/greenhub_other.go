//go:build !linux

package poll

// greenHasRoom cannot tell here: package syscall has no poll, and macOS refuses
// it for terminals.
func greenHasRoom(_, _ int) bool { return false }
