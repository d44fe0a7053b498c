//go:build linux && (amd64 || arm64)

package kernel

import (
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// firstDescriptor is where simulated descriptors begin. The real kernel answers EBADF.
const firstDescriptor = 1 << 30

// lastDescriptor spans runs, so that a file left in a global is bad in the next.
var lastDescriptor atomic.Uint32

// object is what a descriptor stands for.
type object interface{ close() error }

// watchable is an object that can be polled. A ready of nil ends the watch.
type watchable interface {
	watch(ready func(read, write, unusual bool))
}

// process is one life of a host, as its files see it.
type process struct {
	disk  *disk.Disk
	cwd   string         // the working directory at the start
	open  map[int]object // shared by the whole run, as its memory is
	owned map[int]bool   // which of those are its own
	files fileState
}

// add returns a new descriptor for o.
func (p *process) add(o object) int {
	fd := firstDescriptor + int(lastDescriptor.Add(1)%firstDescriptor)
	p.open[fd] = o
	p.owned[fd] = true
	return fd
}
