package overlay

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Kind says which of the two patches a build gets.
type Kind string

const (
	// Base is the patch that a service runs on. It has none of the simulator.
	Base Kind = "base"
	// Simulation is Base with the simulator added, for builds that import package sim.
	Simulation Kind = "simulation"
)

// Kinds lists both patches.
var Kinds = []Kind{Base, Simulation}

// edits returns the changes that k makes to Go's own files, in the order in which they apply.
func (k Kind) edits() []edit {
	base := slices.Concat(hubEdits, lockEdits, ioEdits, poolEdits, clockEdits)
	if k == Base {
		return base
	}
	return slices.Concat(base, simulationEdits, processEdits, pointEdits, verdictEdits)
}

// renameInfallible has the assembler rename the two system calls of golang.org/x/sys/unix that
// bypass package syscall. The simulation's patch defines functions with their names.
const renameInfallible = "-asmflags=golang.org/x/sys/unix=" +
	"-D=·SyscallNoError=·greenUnused -D=·RawSyscallNoError=·greenUnusedRaw"

// Flags returns what the go command needs for k beside the overlay, which cannot reach a module's files.
func (k Kind) Flags() []string {
	if k == Base {
		return nil
	}
	return []string{renameInfallible}
}

// adds reports whether k has the named file of _std. A file whose name begins with greenhub_sim
// is for Simulation alone. In Base, greenhub_nosim.go stands in for those of its package.
func (k Kind) adds(name string) bool {
	if k == Base {
		return !strings.HasPrefix(path.Base(name), "greenhub_sim")
	}
	return path.Base(name) != "greenhub_nosim.go"
}

// AddedFiles returns the files of _std that k has, by their slash-separated paths under GOROOT/src.
func (k Kind) AddedFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(std, "_std", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if k.adds(name) {
			files[strings.TrimPrefix(name, "_std/")], err = std.ReadFile(name)
		}
		return err
	})
	return files, err
}
