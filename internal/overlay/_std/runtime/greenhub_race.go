//go:build race

package runtime

import "unsafe"

// greenRace shows the race detector a baton changing hands. Package sync waits
// with the detector switched off, which would hide that.
func greenRace(event func(unsafe.Pointer), h *greenHub) {
	gp := getg()
	ignoring := gp.raceignore
	if ignoring != 0 {
		gp.raceignore = 1
		RaceEnable()
	}
	event(unsafe.Pointer(h))
	if ignoring != 0 {
		RaceDisable()
		gp.raceignore = ignoring
	}
}
