//go:build unix

package pollfd

import (
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Close makes every call, waiting or yet to come, fail with [net.ErrClosed],
// and closes the descriptor. It works from anywhere, even when cancelled, and
// never switches unless SetSlowClose is on.
//
// The descriptor is gone when Close returns, unless a Raw callback is running:
// then the last callback to end closes it.
func (fd *FD) Close() error {
	fd.mu.Lock()
	if fd.closed() {
		fd.mu.Unlock()
		return net.ErrClosed
	}
	fd.sides[Read].Close()
	fd.sides[Write].Close()
	fd.hangup.take()
	fd.holds++
	registrations := fd.registrations
	fd.registrations = nil
	fd.awaitCalls()
	fd.mu.Unlock()

	// A registration would outlive close(2) while a duplicate is open.
	for _, g := range registrations {
		g.Unregister()
	}

	fd.mu.Lock()
	defer fd.mu.Unlock()
	clear(fd.first[:])
	return fd.release()
}

// SetSlowClose says whether close(2) may block, as it does on a lingering
// socket. If so it runs off the hub, and the greenlet that closes parks until
// it is done, whatever cancels it. A hub callback cannot park, so there Close
// returns first.
func (fd *FD) SetSlowClose(slow bool) {
	fd.mu.Lock()
	fd.slowClose = slow
	fd.mu.Unlock()
}

// awaitCalls waits out the system calls in flight. They are running on other
// threads and cannot block, so the caller keeps its baton.
func (fd *FD) awaitCalls() {
	if fd.calls == 0 {
		return
	}
	idle := make(native.Signal)
	fd.idle = idle
	fd.mu.Unlock()
	idle.Wait()
	fd.mu.Lock()
}

// beginCall releases mu for a system call, and endCall takes it back. The
// caller has seen closed false since it last took mu.
func (fd *FD) beginCall() {
	fd.calls++
	fd.mu.Unlock()
}

func (fd *FD) endCall() {
	fd.mu.Lock()
	fd.calls--
	if fd.calls == 0 && fd.idle != nil {
		close(fd.idle)
	}
}

// beginCallback and endCallback do the same for code that Close cannot wait for.
func (fd *FD) beginCallback() {
	fd.shortcut.exposed = true
	fd.holds++
	fd.mu.Unlock()
}

func (fd *FD) endCallback() {
	fd.mu.Lock()
	_ = fd.release() // Close has returned, so nobody is left to tell of a failure.
}

// release drops a hold. The last one after Close closes the descriptor,
// releasing mu meanwhile.
func (fd *FD) release() error {
	fd.holds--
	if fd.holds > 0 || !fd.closed() {
		return nil
	}
	slow := fd.slowClose
	fd.mu.Unlock()
	defer fd.mu.Lock()
	if slow {
		return wait.Close("close", func() error { return syscall.Close(fd.sysfd) })
	}
	return syscall.Close(fd.sysfd)
}
