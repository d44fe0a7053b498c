//go:build !race

package runtime

import "unsafe"

func greenRace(func(unsafe.Pointer), *greenHub) {}
func greenEnableRace() (ignoring int8)          { return 0 }
func greenRestoreRace(int8)                     {}
