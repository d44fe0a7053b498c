package poll

import (
	"runtime"
	"sync/atomic"
	"syscall"
)

// Read gives up the baton if it may block in the kernel.
func (fd *FD) Read(p []byte) (int, error) {
	if fd.greenMayBlock() {
		defer runtime.GreenAcquire(runtime.GreenRelease())
	}
	n, err := fd.ReadUnpatched(p)
	fd.pd.green.late.consumed(n)
	return n, err
}

// Write never switches if it is printing, unless that is captured. Otherwise it gives up the
// baton if it may block in the kernel. In a simulation, the simulated kernel decides.
func (fd *FD) Write(p []byte) (int, error) {
	if fd.greenCapture() != nil {
		return fd.WriteUnpatched(p) // greenWrite sees to it
	}
	if fd.isFile && !runtime.GreenSimulating() && fd.greenFileKind() != greenOtherFile {
		runtime.GreenHide()
		defer runtime.GreenReveal()
	} else if fd.greenMayBlock() && !fd.greenHasRoom(len(p)) {
		atomic.AddInt32(&fd.greenWriters, 1)
		defer atomic.AddInt32(&fd.greenWriters, -1)
		defer runtime.GreenAcquire(runtime.GreenRelease())
	}
	n, err := fd.WriteUnpatched(p)
	if err != nil && fd.IsStream && !fd.isFile && runtime.GreenSwitches() {
		fd.greenWriteFailed(err)
	}
	return n, err
}

// The values of FD.greenKind, which is zero until it is first needed.
const (
	greenStandardOutput = iota + 1 // or error
	greenRegularFile
	greenOtherFile
)

func (fd *FD) greenFileKind() int32 {
	kind := atomic.LoadInt32(&fd.greenKind)
	if kind != 0 || fd.incref() != nil {
		return kind
	}
	defer fd.decref()
	switch {
	case fd.Sysfd == syscall.Stdout || fd.Sysfd == syscall.Stderr:
		kind = greenStandardOutput
	case greenRegular(fd.Sysfd):
		kind = greenRegularFile
	default:
		kind = greenOtherFile
	}
	atomic.StoreInt32(&fd.greenKind, kind)
	return kind
}

func greenRegular(fd int) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG
}

// greenMayBlock reports whether a call might wait in the kernel. That matters even on
// a plain goroutine, which then counts as parked to those who want its locks.
// Regular files count as always ready, and in a simulation no call waits in the kernel.
func (fd *FD) greenMayBlock() bool {
	return atomic.LoadUint32(&fd.isBlocking) != 0 && !runtime.GreenSimulating() && fd.greenFileKind() != greenRegularFile
}

// greenHasRoom reports whether a small write is sure not to wait: there is room,
// and no other writer can take that first.
func (fd *FD) greenHasRoom(size int) bool {
	if fd.incref() != nil {
		return true
	}
	defer fd.decref()
	alone := atomic.LoadInt32(&fd.greenWriters) == 0 && atomic.LoadUint64(&fd.fdmu.state)&mutexWLock == 0
	return alone && greenHasRoom(fd.Sysfd, size)
}

// greenCopiesPlainly reports whether io.Copy must use Read and Write on fd, since
// splice or sendfile could hold the baton in the kernel, or park with fd locked
// against a print.
func (fd *FD) greenCopiesPlainly() bool {
	if runtime.GreenSimulating() {
		return true
	}
	if !runtime.GreenSwitches() {
		return false
	}
	return fd.greenMayBlock() || fd.greenPrints()
}

// greenPrints reports whether fd is the standard output or error.
func (fd *FD) greenPrints() bool { return fd.isFile && fd.greenFileKind() == greenStandardOutput }
