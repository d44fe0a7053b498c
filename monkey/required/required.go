// Package required keeps code that needs the patched build from being built without it:
//
//	import _ "github.com/greenhub/greenhub/monkey/required"
//
// A plain go build, run, test or install then fails as it links, and says to use
// "go tool greenhub" instead. The code still compiles, so editors, go vet and linters
// need no overlay. The import does nothing else; package all includes it.
package required

import _ "unsafe" // for go:linkname

// patchedRuntime is defined only by the patch.
//
//go:linkname patchedRuntime greenhub.patchedRuntime
func patchedRuntime()

// The linker's complaint about a missing function names the caller. A type argument is
// part of that name, and a field's tag is the only way to put a sentence there.
func init() {
	build[struct {
		Fix int `advice:" This code needs the patched build. Use 'go tool greenhub build' in place of 'go build', and likewise for run, test and install. To add the tool, run 'go get -tool github.com/greenhub/greenhub/cmd/greenhub'. "`
	}]()
}

//go:noinline
func build[Advice any]() { patchedRuntime() }
