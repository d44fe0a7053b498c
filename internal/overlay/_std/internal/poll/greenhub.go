package poll

import (
	"runtime"
	"syscall"
)

// greenBegin fails a cancelled greenlet's socket call. Pipes and terminals fail
// only if they must wait, so that clean-up can still log.
func greenBegin(mode int, isFile bool) error {
	switch {
	case isFile || !runtime.GreenSwitches():
		return nil
	case mode == 'w':
		return runtime.GreenBeginWrite()
	}
	return runtime.GreenCheckIO(true)
}

func (pd *pollDesc) wait(mode int, isFile bool) error {
	if !isFile && pd.pollable() {
		if err := pd.green.follow(pd.runtimeCtx); err != nil {
			return err
		}
	}
	if !runtime.GreenSwitches() || !pd.pollable() {
		return pd.waitUnpatched(mode, isFile)
	}
	watched := pd.green.ours()
	runtime.GreenPolling(pd.runtimeCtx, mode, watched)
	err := pd.waitUnpatched(mode, isFile)
	runtime.GreenPolling(0, 0, false)
	if err != ErrDeadlineExceeded { // which is also how the runtime reports a cancellation
		return err
	}
	if s := &pd.green; watched && mode == 'r' && s.skipped && (s.timed || runtime.GreenCancelled()) {
		s.skipped = false
		return nil // timers run before I/O, so the data may have been there all along
	}
	if cause := runtime.GreenCheckIO(false); cause != nil {
		return cause
	}
	return err
}

// greenWriteFailed lets the reader of a broken or closed connection hear of it before the writer.
// A library may leave reconnecting to its reader, and until then retry without a pause.
func (fd *FD) greenWriteFailed(err error) {
	if _, broken := err.(syscall.Errno); !broken && err != ErrNetClosing {
		return
	}
	if fd.incref() == nil {
		fd.pd.green.unsafe.Store(true)
		if fd.pd.pollable() {
			runtime.GreenReady(fd.pd.runtimeCtx, 'r')
		}
		fd.decref()
	}
	runtime.Gosched()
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
