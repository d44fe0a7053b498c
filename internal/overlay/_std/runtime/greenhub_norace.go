//go:build !race

package runtime

import "unsafe"

func greenRace(func(unsafe.Pointer), *greenHub) {}
