package testing

import (
	"runtime"
	_ "unsafe"
)

// The runtime reads it before any package is initialised.
//
//go:linkname testBinary

// greenVisited reports whether the caller is in a simulation that c outlasts.
func (c *common) greenVisited() bool { return runtime.GreenSimulating() && !c.greenSimulated }
