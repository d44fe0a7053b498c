package poll

import (
	"runtime"
	"sync/atomic"
	"syscall"
)

// greenBegin fails a cancelled greenlet's socket call. Pipes and terminals fail
// only if they must wait, so that clean-up can still log.
func greenBegin(isFile bool) error {
	if isFile || !runtime.GreenSwitches() {
		return nil
	}
	return runtime.GreenCheckIO(true)
}

func (pd *pollDesc) wait(mode int, isFile bool) error {
	if !runtime.GreenSwitches() || !pd.pollable() {
		return pd.waitUnpatched(mode, isFile)
	}
	runtime.GreenPolling(pd.runtimeCtx, mode)
	err := pd.waitUnpatched(mode, isFile)
	runtime.GreenPolling(0, 0)
	if err == ErrDeadlineExceeded { // how the runtime reports a cancellation
		if cause := runtime.GreenCheckIO(false); cause != nil {
			return cause
		}
	}
	return err
}

// Accept keeps a greenlet's timeout from looking temporary, or an accept loop
// would retry for ever.
func (fd *FD) Accept() (int, syscall.Sockaddr, string, error) {
	conn, addr, call, err := fd.AcceptUnpatched()
	if _, isErrno := err.(syscall.Errno); !isErrno && err != ErrDeadlineExceeded && runtime.GreenSwitches() {
		if timeout, ok := err.(interface{ Timeout() bool }); ok && timeout.Timeout() {
			err = greenFinalTimeout{err}
		}
	}
	return conn, addr, call, err
}

type greenFinalTimeout struct{ error }

func (e greenFinalTimeout) Unwrap() error { return e.error }
func (greenFinalTimeout) Timeout() bool   { return true }
func (greenFinalTimeout) Temporary() bool { return false }

// Read gives up the baton if it may block in the kernel.
func (fd *FD) Read(p []byte) (int, error) {
	if fd.greenMayBlock(0) {
		defer runtime.GreenAcquire(runtime.GreenRelease())
	}
	return fd.ReadUnpatched(p)
}

// Write gives up the baton if it may block in the kernel.
func (fd *FD) Write(p []byte) (int, error) {
	if fd.greenMayBlock(len(p)) {
		atomic.AddInt32(&fd.greenWriters, 1)
		defer atomic.AddInt32(&fd.greenWriters, -1)
		defer runtime.GreenAcquire(runtime.GreenRelease())
	}
	return fd.WriteUnpatched(p)
}
