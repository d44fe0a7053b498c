//go:build !race

package native

// Reenter has work to do only under -race.
func Reenter() {}

// CallProgram calls fn. It does more under -race.
func CallProgram(fn func() error) error { return fn() }

// Muted calls fn. It does more under -race.
func Muted(fn func()) { fn() }
