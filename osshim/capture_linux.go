package osshim

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A pipeID is the same for both ends of a pipe.
type pipeID struct{ device, inode uint64 }

// drained counts, for each pipe, the open Files that greenlets have made of its reading end.
var drained struct {
	mu    native.Mutex
	pipes map[pipeID]int
}

func identifyPipe(fd uintptr) (id pipeID, isPipe bool) {
	var stat unix.Stat_t
	err := unix.Fstat(int(fd), &stat)
	id = pipeID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on some machines
	return id, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}

// noteReader lists f until it is closed, if a greenlet has made it of a pipe's reading end.
func noteReader(f *File) {
	if !core.Current().IsGreenlet() {
		return
	}
	_ = f.device.control(func(fd uintptr) { // a closed file drains nothing
		id, isPipe := identifyPipe(fd)
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		if !isPipe || err != nil || flags&unix.O_ACCMODE != unix.O_RDONLY {
			return
		}
		countReaders(id, 1)
		f.unlist = sync.OnceFunc(func() { countReaders(id, -1) })
		runtime.AddCleanup(f, func(unlist func()) { unlist() }, f.unlist)
	})
}

func countReaders(id pipeID, change int) {
	drained.mu.Lock()
	defer drained.mu.Unlock()
	if drained.pipes == nil {
		drained.pipes = make(map[pipeID]int)
	}
	drained.pipes[id] += change
	if drained.pipes[id] == 0 {
		delete(drained.pipes, id)
	}
}

// drainedByAGreenlet reports whether fd leads to a File that noteReader has listed.
func drainedByAGreenlet(fd uintptr) bool {
	drained.mu.Lock()
	defer drained.mu.Unlock()
	if len(drained.pipes) == 0 {
		return false
	}
	id, isPipe := identifyPipe(fd)
	return isPipe && drained.pipes[id] > 0
}
