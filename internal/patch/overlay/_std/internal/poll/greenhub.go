package poll

import (
	"runtime"
	"syscall"
)

// prepare begins a call whose system calls count on a non-blocking descriptor.
func (pd *pollDesc) prepare(mode int, isFile bool) error {
	*pd.green.transferring(mode) = false
	return pd.greenPrepare(mode, isFile)
}

// greenPrepareRead is prepare for a Read.
func (pd *pollDesc) greenPrepareRead(isFile bool) error {
	pd.green.inRead = true
	return pd.greenPrepare('r', isFile)
}

// greenPrepareWrite is prepare for a Write.
func (pd *pollDesc) greenPrepareWrite(isFile bool) error {
	pd.green.inWrite = true
	return pd.greenPrepare('w', isFile)
}

// greenPrepare refuses a cancelled greenlet only on a socket. Pipes and terminals fail only
// if they must wait, so that the greenlet can still log.
func (pd *pollDesc) greenPrepare(mode int, isFile bool) (err error) {
	s := &pd.green
	switch {
	case isFile:
	case mode == 'w':
		err = s.turns.BeginWrite(s.beingRead)
	default:
		err = s.turns.BeginRead()
	}
	if err != nil {
		return err
	}
	return pd.greenCheckDeadline(mode, isFile)
}

// greenPreparePeek is prepare for a RawRead.
func (pd *pollDesc) greenPreparePeek(isFile bool) error {
	pd.green.inRead = false
	if !isFile {
		if err := runtime.GreenBeginPeek(); err != nil {
			return err
		}
	}
	return pd.greenCheckDeadline('r', isFile)
}

// greenCheckDeadline may let a read go ahead although its deadline has passed.
func (pd *pollDesc) greenCheckDeadline(mode int, isFile bool) error {
	s := &pd.green
	s.beforeSystemCall(mode, isFile)
	if mode == 'r' {
		s.late.trying = false
	}
	err := pd.prepareUnpatched(mode, isFile)
	if err == ErrDeadlineExceeded && s.admitLate(mode) {
		return nil
	}
	return err
}

// greenEndWrite follows each call that writes, once that has let go of fd.
func (fd *FD) greenEndWrite() {
	if !fd.isFile && runtime.GreenSwitches() {
		runtime.GreenEndWrite()
	}
}

func (pd *pollDesc) wait(mode int, isFile bool) error {
	s := &pd.green
	if (!isFile || s.simulated()) && pd.pollable() {
		if err := s.follow(pd.runtimeCtx); err != nil {
			return err
		}
	}
	if !runtime.GreenSwitches() || !pd.pollable() {
		return pd.waitUnpatched(mode, isFile)
	}
	err := pd.greenPoll(mode, isFile)
	if err == ErrDeadlineExceeded && runtime.GreenCancelled() { // the runtime reports both alike
		if mode == 'r' && s.ours() && s.skipped {
			s.skipped = false
			return nil // timers run before I/O, so the data may have been there all along
		}
		err = pd.greenPollCancelled(mode, isFile)
	}
	if err != ErrDeadlineExceeded {
		return err
	}
	if mode == 'r' && s.late.trying {
		s.late.foundEmpty()
	} else if s.admitLate(mode) {
		return nil
	}
	return err
}

// greenPoll is a greenlet's wait, which its cancellation interrupts.
func (pd *pollDesc) greenPoll(mode int, isFile bool) error {
	runtime.GreenPolling(pd.runtimeCtx, mode, pd.green.ours())
	err := pd.waitUnpatched(mode, isFile)
	runtime.GreenPolling(0, 0, false)
	pd.green.beforeSystemCall(mode, isFile)
	return err
}

// greenPollCancelled goes on with a wait for as long as it is exempt, and then returns the cancellation.
func (pd *pollDesc) greenPollCancelled(mode int, isFile bool) (err error) {
	var reading *runtime.GreenTurns
	if mode == 'r' {
		reading = &pd.green.turns
	}
	cause := runtime.GreenWaitExempt(reading, func() bool {
		err = pd.greenPoll(mode, isFile)
		return err == ErrDeadlineExceeded
	})
	if cause != nil {
		return cause
	}
	return err
}

// GreenPeerClosed reports whether the kernel knows that fd's peer will send no more.
func (fd *FD) GreenPeerClosed() bool {
	if fd.pd.green.simulated() || fd.incref() != nil {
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
		fd.pd.green.mustTry.Store(true)
		if fd.pd.pollable() {
			runtime.GreenReady(fd.pd.runtimeCtx, 'r')
		}
		fd.pd.green.postponed.start()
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
