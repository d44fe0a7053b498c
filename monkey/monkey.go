// Package monkey makes code that was written for goroutines cooperate with a hub.
//
// There are two ways. [PatchAll] swaps what Go lets a running program swap,
// which is the default HTTP client. The greenhub command builds with an edited
// runtime, in which channels, locks, sleeps and package net all switch greenlets
// and go statements make them:
//
//	go tool greenhub run .
//
// docs/builds.md says what switches in each, and the limits.
package monkey

import "github.com/greenhub/greenhub/internal/base/native"

// Patched reports whether the program was built by the greenhub command.
func Patched() bool { return native.Patch != nil }

// Go runs fn on a plain goroutine, beside the hub's greenlets. In a patched
// build a greenlet's go statement cannot; elsewhere the two are the same.
func Go(fn func()) {
	if fn == nil {
		panic("monkey: Go needs a function, not nil")
	}
	native.Go(fn)
}
