package fault

import (
	"fmt"
	"runtime/debug"
)

// The error of a panic is declared in package hub, where its methods show in the
// documentation. Until that has registered it, there is no hub to panic in.
var (
	newPanic = func(value any, stack []byte) error { return fmt.Errorf("panic: %v\n\n%s", value, stack) }
	isPanic  = func(error) bool { return false }
)

// RegisterPanic makes P the error of a panic. It is for package hub's initialiser.
func RegisterPanic[P error](construct func(value any, stack []byte) P) {
	newPanic = func(value any, stack []byte) error { return construct(value, stack) }
	isPanic = func(err error) bool {
		_, ok := err.(P) //nolint:errorlint // see IsPanic
		return ok
	}
}

// Panic describes why a function did not return, given what recover gave.
func Panic(recovered any) error {
	if recovered == nil {
		recovered = ErrGoexit
	}
	return newPanic(recovered, debug.Stack())
}

// IsPanic reports whether err itself, and not something that it wraps, came from Panic.
func IsPanic(err error) bool { return isPanic(err) }

// Guard calls fn, and then failed if fn panics or calls runtime.Goexit.
func Guard(fn func(), failed func(error)) {
	returned := false
	defer func() {
		if !returned {
			failed(Panic(recover()))
		}
	}()
	fn()
	returned = true
}
