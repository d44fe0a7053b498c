package testing

import _ "unsafe"

// The runtime reads it before any package is initialised.
//
//go:linkname testBinary
