package poll

import (
	"runtime"
	"syscall"
)

// This package treats a simulated socket or pipe much as it does a real one. Package syscall hands its
// system calls to the simulation, and the hub reports its readiness as it does a real socket's.

// greenSourceSimulation is the simulator's part of a greenSource.
type greenSourceSimulation struct {
	sim *greenSimulated // nil for a real descriptor
}

func (s *greenSource) simulated() bool { return s.sim != nil }

// checkCaller refuses a wait on a simulated socket from outside the simulation.
func (s *greenSource) checkCaller() error {
	if s.simulated() && !runtime.GreenSimulating() {
		return syscall.Errno(runtime.GreenNotSimulated)
	}
	return nil
}

// greenSimulated is what a simulated socket has beyond a real one.
type greenSimulated struct {
	deadlines [2]greenDeadline // for reading, then for writing
	forget    func()           // withdraws the request to close the socket when the simulation ends
}

// greenDeadline is one direction's deadline, as a timer on the virtual clock.
type greenDeadline struct {
	desc  uintptr
	mode  int
	timer interface{ Stop() bool }
}

// init prepares fd for waits. Descriptors from GreenFirstDescriptor up are simulated.
func (pd *pollDesc) init(fd *FD) error {
	if fd.Sysfd < runtime.GreenFirstDescriptor {
		return pd.initUnpatched(fd)
	}
	if fd.isFile && !greenIsPipeOrSocket(fd.Sysfd) {
		return syscall.EPERM // epoll refuses a regular file with the same error
	}
	if err := pd.initUnpatched(fd); err != nil {
		return err
	}
	pd.green.mustTry.Store(true) // a short read does not prove this socket empty, so no read is skipped
	pd.green.sim = &greenSimulated{deadlines: [2]greenDeadline{{desc: pd.runtimeCtx, mode: 'r'}, {desc: pd.runtimeCtx, mode: 'w'}}}
	pd.green.sim.forget = runtime.GreenAtEnd((*greenAbandoned)(fd))
	return nil
}

func greenIsPipeOrSocket(sysfd int) bool {
	var stat syscall.Stat_t
	err := syscall.Fstat(sysfd, &stat)
	kind := stat.Mode & syscall.S_IFMT
	return err == nil && (kind == syscall.S_IFIFO || kind == syscall.S_IFSOCK)
}

// greenAbandoned is a socket or pipe that is still open when its simulation ends. Finalizers never run
// in a simulation, so the simulation calls End to close it.
type greenAbandoned FD

func (a *greenAbandoned) End() {
	fd := (*FD)(a)
	if !fd.closing() {
		fd.pd.evict()
	}
	fd.pd.close()
	fd.fdmu.state = mutexClosed // a goroutine that was ended in a call never gave its lock back
}

// Abandon is Close for the socket or pipe of a host that has died. It does not wait for another
// host's call on it, which closes it as it fails.
func (a *greenAbandoned) Abandon() {
	if fd := (*FD)(a); fd.fdmu.increfAndClose() {
		fd.pd.evict()
		_ = fd.decref() // the kernel may have closed the descriptor already
	}
}

func (s *greenSimulated) close() {
	s.forget()
	for i := range s.deadlines {
		s.deadlines[i].stop()
	}
}

// greenSetDeadline keeps a simulated socket's deadlines on the virtual clock, and
// tells the runtime of one only when it has passed. As in runtime_pollSetDeadline, d is the
// nanoseconds that are left: zero means no deadline, and a negative d one that has passed.
func (fd *FD) greenSetDeadline(desc uintptr, d int64, mode int) {
	s := fd.pd.green.sim
	if s == nil {
		fd.pd.green.setDeadline(desc, d, mode)
		return
	}
	if !runtime.GreenSimulating() {
		runtime_pollSetDeadline(desc, d, mode)
		return
	}
	runtime_pollSetDeadline(desc, min(d, 0), mode)
	runtime.GreenMuted(func() { s.setTimers(d, mode) }) // any goroutines may set a deadline at once
}

func (s *greenSimulated) setTimers(d int64, mode int) {
	for i := range s.deadlines {
		if deadline := &s.deadlines[i]; mode == deadline.mode || mode == 'r'+'w' {
			deadline.stop()
			if d > 0 {
				deadline.timer = runtime.GreenAfter(d, deadline)
			}
		}
	}
}

// Ring tells the runtime that the deadline has passed. The timer calls it.
func (d *greenDeadline) Ring() { runtime_pollSetDeadline(d.desc, -1, d.mode) }

func (d *greenDeadline) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}
