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

// firstPackagesSource returns the file that tells the runtime which packages to
// initialise before monkey/all starts its hub. None of them may import any other.
func firstPackagesSource(goroot string) ([]byte, error) {
	entries, err := os.ReadDir(filepath.Join(goroot, "src"))
	var first []string
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != "cmd" {
			first = append(first, entry.Name())
		}
	}
	const source = "package runtime\n\nconst greenAllPackage = %q\n\nvar greenFirstPackages = %#v\n"
	return fmt.Appendf(nil, source, module+"monkey/all", append(first, hubPackages...)), err
}
