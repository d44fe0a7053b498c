//go:build race

package native

// Reenter follows a call of the program's code. A strict hub may have switched that out without
// the race detector seeing it, and the library is about to go on with the hub's state.
func Reenter() { ID() }

// CallProgram calls fn, and then Reenter, however fn ends.
func CallProgram(fn func() error) error {
	defer Reenter()
	return fn()
}

// Muted calls fn. In a strict hub the race detector sees neither its accesses nor its synchronisation.
func Muted(fn func()) {
	if simulator := PatchSimulator(); simulator != nil {
		simulator.Muted(fn)
	} else {
		fn()
	}
}
