//go:build race

package runtime

import "unsafe"

// greenRace shows the race detector a baton changing hands.
func greenRace(event func(unsafe.Pointer), h *greenHub) {
	ignoring := greenEnableRace()
	event(unsafe.Pointer(h))
	greenRestoreRace(ignoring)
}

// greenEnableRace switches the detector on until greenRestoreRace. Package sync waits
// with it off, which would hide what orders the greenlets of a hub.
func greenEnableRace() (ignoring int8) {
	gp := getg()
	ignoring = gp.raceignore
	if ignoring != 0 {
		gp.raceignore = 1
		RaceEnable()
	}
	return ignoring
}

func greenRestoreRace(ignoring int8) {
	if ignoring != 0 {
		RaceDisable()
		getg().raceignore = ignoring
	}
}
