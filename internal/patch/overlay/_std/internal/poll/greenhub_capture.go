package poll

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// A print is a write to the standard output or error. It keeps the baton even if it must wait,
// so that adding a print never lets another greenlet run in the middle of an update.
//
// The exception is a program that captures its own output in a pipe whose reading end a greenlet
// opened. That pipe drains only while the hub runs, so a print that finds it full must give up
// the baton. This works only on Linux, where both ends of a pipe have the same device and inode.

// greenPipeRoom is how many bytes a pipe that polls as writable takes without blocking.
const greenPipeRoom = 4096

type greenPipeID struct{ device, inode uint64 }

// greenPipe is a pipe whose reading end a greenlet has opened.
type greenPipe struct {
	id      greenPipeID
	readers int          // how many of those reading ends are still open; guarded by greenPipes.mu
	waiting atomic.Int32 // how many prints have given up the baton to write to the pipe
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

// greenNoteReader adds sysfd's pipe to greenPipes and returns it. It returns nil if sysfd is
// not the reading end of a pipe.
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

// greenCapture returns the pipe in greenPipes that fd writes to. It returns nil if there is none,
// if fd is not the standard output or error, or if the caller cannot switch.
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

// print makes one system call of a Write to the pipe. It gives up the baton if the call may block.
// Room in the pipe proves nothing while another print is waiting, since that one may fill it first.
func (p *greenPipe) print(sysfd int, data []byte) (int, error) {
	if p.waiting.Load() == 0 && greenHasRoom(sysfd, greenPipeRoom) {
		return ignoringEINTRIO(syscall.Write, sysfd, data[:min(len(data), greenPipeRoom)])
	}
	p.waiting.Add(1)
	defer runtime.GreenAcquire(runtime.GreenRelease()) // releases the baton now, and takes it back on return
	defer p.waiting.Add(-1)
	return ignoringEINTRIO(syscall.Write, sysfd, data)
}
