// Package all is the one-line port. Importing it runs main, or a test binary, as
// a greenlet of a hub that lasts as long as the process:
//
//	import _ "github.com/greenhub/greenhub/monkey/all"
//
// The program must be built by the greenhub command; otherwise it stops at
// start-up. Goroutines started by packages that are initialised earlier stay
// plain. The import also applies [monkey.PatchAll].
package all

import (
	"fmt"
	"os"

	"github.com/greenhub/greenhub/internal/engine"
	"github.com/greenhub/greenhub/monkey"
)

const unpatched = `this program imports greenhub/monkey/all, which needs a patched build.
Use "go tool greenhub" in place of "go" to run, build, test or install it. To add the tool:
	go get -tool github.com/greenhub/greenhub/cmd/greenhub`

func init() {
	if !monkey.Patched() {
		stop(unpatched)
	}
	if err := engine.Adopt(engine.DefaultConfig()); err != nil {
		stop(err.Error())
	}
	monkey.PatchAll()
}

func stop(reason string) {
	fmt.Fprintln(os.Stderr, "greenhub:", reason)
	os.Exit(2)
}
