//go:build !windows

package matrix

// UnderWine reports whether this Windows is Wine.
func UnderWine() bool { return false }
