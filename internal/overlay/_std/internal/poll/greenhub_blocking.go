package poll

import (
	"runtime"
	"sync/atomic"
	"syscall"
)

// The bits of poll(2), the same on every Unix.
const (
	greenReadable = 0x1
	greenWritable = 0x4
)

// greenWouldBlock reports whether a greenlet's call on a descriptor in blocking
// mode might wait. Regular files count as always ready.
func (fd *FD) greenWouldBlock(event int16, size int) bool {
	if !runtime.GreenSwitches() || atomic.LoadUint32(&fd.isBlocking) == 0 || fd.incref() != nil {
		return false
	}
	defer fd.decref()
	if size > greenPipeRoom {
		var stat syscall.Stat_t
		return syscall.Fstat(fd.Sysfd, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG
	}
	return !greenReady(fd.Sysfd, event)
}
