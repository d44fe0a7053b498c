package poll

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// A print keeps the baton even if it must wait, so that it never comes between a read and a
// write of shared state. The exception is a program that captures its own output in a pipe
// which a greenlet opened: the hub must run for that pipe to drain. Only Linux shows that two
// descriptors are the ends of one pipe.

// greenPipeRoom is what a pipe that is ready for writing is sure to take.
const greenPipeRoom = 4096

type greenPipeID struct{ device, inode uint64 }

// greenPipe is a pipe whose reading end a greenlet has opened.
type greenPipe struct {
	id      greenPipeID
	readers int          // such ends that are open; guarded by greenPipes.mu
	waiting atomic.Int32 // prints that have given up the baton, and will take any room first
}

var greenPipes struct {
	mu   sync.Mutex
	byID map[greenPipeID]*greenPipe
	any  atomic.Bool // byID is not empty
}

func greenIdentifyPipe(sysfd int) (id greenPipeID, isPipe bool) {
	var stat syscall.Stat_t
	err := syscall.Fstat(sysfd, &stat)
	id = greenPipeID{uint64(stat.Dev), uint64(stat.Ino)}
	return id, err == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFIFO
}

// greenNoteReader lists the pipe that sysfd is the reading end of, or else returns nil.
func greenNoteReader(sysfd int) *greenPipe {
	id, isPipe := greenIdentifyPipe(sysfd)
	if !isPipe || !greenOnlyReads(sysfd) {
		return nil
	}
	runtime.GreenHide()
	defer runtime.GreenReveal()
	greenPipes.mu.Lock()
	defer greenPipes.mu.Unlock()
	if greenPipes.byID == nil {
		greenPipes.byID = make(map[greenPipeID]*greenPipe)
	}
	pipe := greenPipes.byID[id]
	if pipe == nil {
		pipe = &greenPipe{id: id}
		greenPipes.byID[id] = pipe
	}
	pipe.readers++
	greenPipes.any.Store(true)
	return pipe
}

// dropReader undoes greenNoteReader.
func (p *greenPipe) dropReader() {
	runtime.GreenHide()
	defer runtime.GreenReveal()
	greenPipes.mu.Lock()
	defer greenPipes.mu.Unlock()
	p.readers--
	if p.readers == 0 {
		delete(greenPipes.byID, p.id)
		greenPipes.any.Store(len(greenPipes.byID) > 0)
	}
}

// greenCapture returns the listed pipe that a greenlet's print to fd goes into, or nil.
func (fd *FD) greenCapture() *greenPipe {
	mayBeCaptured := fd.isFile && greenPipes.any.Load() && runtime.GreenSwitches()
	if !mayBeCaptured || !fd.greenPrints() {
		return nil
	}
	if fd.incref() != nil {
		return nil
	}
	defer fd.decref()
	id, isPipe := greenIdentifyPipe(fd.Sysfd)
	if !isPipe {
		return nil
	}
	runtime.GreenHide()
	defer runtime.GreenReveal()
	greenPipes.mu.Lock()
	defer greenPipes.mu.Unlock()
	return greenPipes.byID[id]
}

// print makes one system call of a Write to the pipe, without the baton if that may wait.
func (p *greenPipe) print(sysfd int, data []byte) (int, error) {
	if p.waiting.Load() == 0 && greenHasRoom(sysfd, greenPipeRoom) {
		return ignoringEINTRIO(syscall.Write, sysfd, data[:min(len(data), greenPipeRoom)])
	}
	p.waiting.Add(1)
	defer runtime.GreenAcquire(runtime.GreenRelease())
	defer p.waiting.Add(-1)
	return ignoringEINTRIO(syscall.Write, sysfd, data)
}
