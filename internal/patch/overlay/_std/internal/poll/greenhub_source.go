package poll

import (
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// greenSource says where a socket's events come from. The first greenlet to wait
// on it moves it to its hub's poller. Once anyone else waits, it is Go's for good.
type greenSource struct {
	mu   sync.Mutex
	hub  unsafe.Pointer // nil at first, then a hub or greenShared; changes under mu, atomically
	stop func()         // takes it off the hub's poller

	greenSourceSimulation

	sysfd   int
	late    greenLate
	exposed atomic.Bool // other code has the descriptor
	drains  *greenPipe  // nil unless a greenlet opened it, and it is a pipe's reading end

	// The latest call was a Read, or a Write. Owned by the holder of that direction's lock.
	inRead, inWrite bool

	postponed greenPostponed

	turns     runtime.GreenTurns
	beingRead bool // when the write under way began; owned by the holder of the write lock

	// A read that does not fill its buffer has emptied a Linux TCP socket, and later
	// data makes a fresh event, so the next Read can wait without trying.
	tcp     bool
	mustTry atomic.Bool // it is exposed, or a read may stop short with no event to follow

	// Owned by the hub.
	drained bool
	skipped bool // the Read under way has yet to try
}

var greenShared = unsafe.Pointer(new(byte))

// greenInit is the start of Init.
func (fd *FD) greenInit(network string, pollable bool) {
	s := &fd.pd.green
	s.sysfd = fd.Sysfd
	s.tcp = len(network) >= 3 && network[:3] == "tcp"
	mayBePipe := network == "file" && pollable
	if mayBePipe && runtime.GreenSwitches() && !runtime.GreenSimulating() {
		s.drains = greenNoteReader(fd.Sysfd)
	}
}

// GreenExpose says, for good, that other code can reach the descriptor.
func (fd *FD) GreenExpose() {
	fd.pd.green.exposed.Store(true)
	fd.pd.green.mustTry.Store(true)
}

func (s *greenSource) transferring(mode int) *bool {
	if mode == 'w' {
		return &s.inWrite
	}
	return &s.inRead
}

// beforeSystemCall is keepNonblocking, except in a Read or a Write, which seldom needs that.
func (s *greenSource) beforeSystemCall(mode int, isFile bool) {
	if !*s.transferring(mode) {
		s.keepNonblocking(isFile)
	}
}

// keepNonblocking comes before a greenlet's system call on a socket. That shares its mode with
// its duplicates, such as a File on which Fd is called, and a call that blocked would freeze the hub.
func (s *greenSource) keepNonblocking(isFile bool) {
	isRealSocket := !isFile && !s.simulated()
	if isRealSocket && s.exposed.Load() && runtime.GreenSwitches() {
		_ = syscall.SetNonblock(s.sysfd, true) // fails only on a bad descriptor, which the call reports
	}
}

// ours reports whether the caller's hub polls for s.
func (s *greenSource) ours() bool {
	hub := runtime.GreenPoller()
	return hub != nil && hub == atomic.LoadPointer(&s.hub)
}

// follow makes sure that the events of desc will reach the caller.
func (s *greenSource) follow(desc uintptr) error {
	hub := runtime.GreenPoller()
	current := atomic.LoadPointer(&s.hub)
	onCallersPoller := hub != nil && current == hub
	if onCallersPoller || current == greenShared {
		return nil
	}
	if err := s.checkCaller(); err != nil {
		return err
	}
	runtime.GreenHide()
	defer runtime.GreenReveal()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		if errno := runtime.GreenUnwatch(desc); errno != 0 {
			return syscall.Errno(errno)
		}
		s.stop()
		s.stop = nil
	} else if s.hub == nil && hub != nil {
		s.stop = runtime.GreenWatch(desc, func(read, write, unusual bool) { s.ready(desc, read, write, unusual) })
	}
	if s.stop == nil {
		hub = greenShared
	}
	atomic.StorePointer(&s.hub, hub)
	s.postponed.start()
	return nil
}

func (s *greenSource) ready(desc uintptr, read, write, unusual bool) {
	if unusual {
		s.mustTry.Store(true)
	}
	if read {
		s.drained = false
		runtime.GreenReady(desc, 'r')
		s.postponed.start()
	}
	if write {
		runtime.GreenReady(desc, 'w')
	}
}

// setDeadline is runtime_pollSetDeadline for a real descriptor.
func (s *greenSource) setDeadline(desc uintptr, d int64, mode int) {
	s.late.setDeadline(desc, d, mode)
	if d != 0 && mode != 'w' {
		s.postponed.start()
	}
}

// close is called once nobody uses the descriptor.
func (s *greenSource) close() {
	if s.drains != nil {
		s.drains.dropReader()
		s.drains = nil
	}
	if atomic.LoadPointer(&s.hub) != nil && s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

// direct reports whether the caller can use receive and send.
func (s *greenSource) direct() bool { return s.tcp && s.ours() && !s.simulated() }

// greenRead makes the system call of a Read, unless that could only find nothing.
func (fd *FD) greenRead(_ func(int, []byte) (int, error), sysfd int, p []byte) (int, error) {
	if !runtime.GreenSwitches() { // spares a plain goroutine the rest
		return ignoringEINTRIO(syscall.Read, sysfd, p)
	}
	s := &fd.pd.green
	if !s.direct() {
		s.keepNonblocking(fd.isFile)
		return ignoringEINTRIO(syscall.Read, sysfd, p)
	}
	if s.mustTry.Load() {
		return s.receive(sysfd, p)
	}
	if s.drained {
		s.drained = false
		s.skipped = true
		return 0, syscall.EAGAIN
	}
	n, err := s.receive(sysfd, p)
	s.drained = 0 < n && n < len(p)
	s.skipped = false
	return n, err
}

// greenWrite makes the system call of a Write.
func (fd *FD) greenWrite(_ func(int, []byte) (int, error), sysfd int, p []byte) (int, error) {
	if !runtime.GreenSwitches() { // spares a plain goroutine the rest
		return ignoringEINTRIO(syscall.Write, sysfd, p)
	}
	if pipe := fd.greenCapture(); pipe != nil {
		return pipe.print(sysfd, p)
	}
	s := &fd.pd.green
	if s.direct() {
		return s.send(sysfd, p)
	}
	s.keepNonblocking(fd.isFile)
	return ignoringEINTRIO(syscall.Write, sysfd, p)
}
