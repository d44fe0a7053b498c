package poll

import (
	"runtime"
	"syscall"
)

// prepare begins a call, and may let a read go ahead although its deadline has passed.
func (pd *pollDesc) prepare(mode int, isFile bool) error {
	if err := greenBegin(mode, isFile); err != nil {
		return err
	}
	s := &pd.green
	s.keepNonblocking(isFile)
	if mode == 'r' {
		s.late.trying = false
	}
	err := pd.prepareUnpatched(mode, isFile)
	if err == ErrDeadlineExceeded && s.admitLate(mode) {
		return nil
	}
	return err
}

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

// greenEndWrite follows each call that writes, once that has let go of fd.
func (fd *FD) greenEndWrite() {
	if !fd.isFile && runtime.GreenSwitches() {
		runtime.GreenEndWrite()
	}
}

func (pd *pollDesc) wait(mode int, isFile bool) error {
	s := &pd.green
	if !isFile && pd.pollable() {
		if err := s.follow(pd.runtimeCtx); err != nil {
			return err
		}
	}
	if !runtime.GreenSwitches() || !pd.pollable() {
		return pd.waitUnpatched(mode, isFile)
	}
	watched := s.ours()
	runtime.GreenPolling(pd.runtimeCtx, mode, watched)
	err := pd.waitUnpatched(mode, isFile)
	runtime.GreenPolling(0, 0, false)
	s.keepNonblocking(isFile)
	if err != ErrDeadlineExceeded { // which is also how the runtime reports a cancellation
		return err
	}
	if watched && mode == 'r' && s.skipped && runtime.GreenCancelled() {
		s.skipped = false
		return nil // timers run before I/O, so the data may have been there all along
	}
	if cause := runtime.GreenCheckIO(false); cause != nil {
		return cause
	}
	if mode == 'r' && s.late.trying {
		s.late.foundEmpty()
	} else if s.admitLate(mode) {
		return nil
	}
	return err
}

// GreenPeerClosed reports whether the kernel knows that fd's peer will send no more.
func (fd *FD) GreenPeerClosed() bool {
	if fd.pd.green.sim != nil || fd.incref() != nil {
		return false
	}
	defer fd.decref()
	return greenPeerClosed(fd.Sysfd)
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
