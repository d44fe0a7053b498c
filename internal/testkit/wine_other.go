//go:build !windows

package testkit

// UnderWine reports whether this Windows is Wine.
func UnderWine() bool { return false }
