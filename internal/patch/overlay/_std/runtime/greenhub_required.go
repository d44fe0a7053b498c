package runtime

import _ "unsafe" // for go:linkname

// greenRequired is what package monkey/required calls, and so cannot be linked without.
//
//go:linkname greenRequired greenhub.patchedRuntime
func greenRequired() {}
