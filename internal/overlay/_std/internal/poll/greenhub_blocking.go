package poll

import (
	"runtime"
	"sync/atomic"
	"syscall"
)

// greenMayBlock reports whether a greenlet's call on a descriptor in blocking
// mode might wait. Regular files count as always ready.
//
// So that printing does not switch, a small write that finds room is trusted,
// unless another writer may take that room first. For a read, writing is zero.
func (fd *FD) greenMayBlock(writing int) bool {
	if !runtime.GreenSwitches() || atomic.LoadUint32(&fd.isBlocking) == 0 || fd.incref() != nil {
		return false
	}
	defer fd.decref()
	alone := atomic.LoadInt32(&fd.greenWriters) == 0 && atomic.LoadUint64(&fd.fdmu.state)&mutexWLock == 0
	if writing > 0 && alone && greenHasRoom(fd.Sysfd, writing) {
		return false
	}
	var stat syscall.Stat_t
	return syscall.Fstat(fd.Sysfd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG
}
