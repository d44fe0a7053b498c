// Package all is the one-line port. Importing it runs main, or a test binary, as
// a greenlet of a hub that lasts as long as the process:
//
//	import _ "github.com/greenhub/greenhub/monkey/all"
//
// The program must be built by the greenhub command; otherwise it stops at
// start-up. The hub starts before any other package of the program's is
// initialised, whatever the import order.
package all

import (
	"fmt"
	"os"

	"github.com/greenhub/greenhub/internal/engine"
	"github.com/greenhub/greenhub/internal/native"
)

const unpatched = `this program imports greenhub/monkey/all, which needs a patched build.
Use "go tool greenhub" in place of "go" to run, build, test or install it. To add the tool:
	go get -tool github.com/greenhub/greenhub/cmd/greenhub`

func init() {
	if native.Patch == nil {
		stop(unpatched)
	}
	if err := engine.Adopt(engine.DefaultConfig()); err != nil {
		stop(err.Error())
	}
}

func stop(reason string) {
	fmt.Fprintln(os.Stderr, "greenhub:", reason)
	os.Exit(2)
}
