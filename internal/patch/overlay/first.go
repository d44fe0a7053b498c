package overlay

import (
	"fmt"
	"os"
	"path/filepath"
)

const module = "github.com/greenhub/greenhub/"

// hubPackages are what monkey/all needs to start its hub, beyond the standard library,
// each with the packages below it.
var hubPackages = []string{
	"github.com/petermattis/goid",
	"golang.org/x/sys/unix",
	module + "internal/base",
	module + "internal/inspect",
	module + "internal/patch",
	module + "internal/sched",
	module + "internal/transport/reactor",
	module + "poller",
}

// simPackages are what package sim needs beyond those.
var simPackages = []string{module + "greenlet", module + "hub", module + "internal/sim", module + "internal/transport", module + "timeshim"}

// firstPackagesSource returns the file that tells the runtime which packages to
// initialise before monkey/all or package sim starts a hub. None of them may import any other.
func firstPackagesSource(goroot string) ([]byte, error) {
	entries, err := os.ReadDir(filepath.Join(goroot, "src"))
	var first []string
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != "cmd" {
			first = append(first, entry.Name())
		}
	}
	const source = `package runtime

const greenAllPackage, greenSimPackage = %q, %q

var greenFirstPackages, greenSimFirstPackages = %#v, %#v
`
	return fmt.Appendf(nil, source, module+"monkey/all", module+"sim", append(first, hubPackages...), simPackages), err
}
