//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"net"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// Supported says whether there is a Kernel for this system.
const Supported = true

// errNotSimulated is an errno of the patch's, which says so and matches errors.ErrUnsupported.
const errNotSimulated = unix.Errno(4000)

// Kernel serves every host of one run. Only the holder of its hub's baton may use it.
type Kernel struct {
	Run Run // it must be set before the first call

	world        *network.World
	random       func() uint64
	differs      func(how string)
	open         map[int]object
	lives        map[*core.Site]*life
	environments *environments
	memory       memory
}

// New returns the kernel of world's hosts. differs is told when a call fails that Linux might have answered.
func New(world *network.World, random func() uint64, differs func(how string)) *Kernel {
	k := &Kernel{
		world: world, random: random, differs: differs,
		open: map[int]object{}, lives: map[*core.Site]*life{}, environments: newEnvironments(world),
	}
	world.SetSocketFiles(socketFiles{k})
	return k
}

// Refuses reports whether errno is that of a call which is not simulated.
func Refuses(errno uintptr) bool { return errno == uintptr(errNotSimulated) }

// add returns a new descriptor for o.
func (k *Kernel) add(o object) int64 {
	return int64((&process{open: k.open, owned: k.life().owned}).add(o))
}

// Watch has ready told when a call on fd may no longer fail with EAGAIN, and like
// epoll it begins with what is ready already. It returns nil if fd is no socket or pipe of this run.
func (k *Kernel) Watch(fd int, ready func(read, write, unusual bool)) (stop func()) {
	w, ok := k.open[fd].(watchable)
	if !ok {
		return nil
	}
	w.watch(ready)
	return func() { w.watch(nil) }
}

// process returns the caller's process, which it makes on first use.
func (k *Kernel) process() *process {
	l := k.life()
	if l.process == nil {
		cwd, _ := os.Getwd() // if the real one is gone, so is ours
		l.process = &process{disk: l.host.Disk(), cwd: cwd, open: k.open, owned: l.owned}
	}
	return l.process
}

// Syscall answers one call. stack has those of words that point into the caller's stack.
func (k *Kernel) Syscall(trap uintptr, words *[6]uintptr, stack *[6]unsafe.Pointer) (result, errno uintptr) {
	c := call{trap, words, stack}
	n, err := k.answer(c)
	if err == nil {
		return uintptr(n), 0
	}
	if errors.Is(err, errNoKernelFile) {
		k.differs("a simulation has no /proc or /sys, and few devices")
	}
	number, ok := errors.AsType[unix.Errno](err)
	if errors.Is(err, net.ErrClosed) {
		number = unix.EBADF
	} else if !ok {
		number = errNotSimulated
	}
	if number == errNotSimulated {
		k.NoteRefusal(c.refusedName(err))
	}
	return ^uintptr(0), uintptr(number)
}

func (k *Kernel) answer(c call) (int64, error) {
	fd := c.int(0)
	switch {
	case c.isAboutMemory():
		return k.memoryCall(c)
	case !slices.Contains(descriptorCalls, c.trap): // it is answered below
	case fd >= firstDescriptor:
		return k.descriptorCall(c)
	case fd == unix.Stdout || fd == unix.Stderr:
		return k.outputCall(c)
	case !isRealSocket(fd):
		return c.passOn() // it was opened before the simulation, perhaps for a log
	default:
		return 0, errNotSimulated
	}
	if result, err, handled := k.ownCall(c); handled {
		return result, err
	}
	switch c.trap {
	case unix.SYS_SOCKET:
		return k.socket(c.int(0), c.int(1), c.int(2))
	case unix.SYS_SOCKETPAIR:
		return 0, k.socketPair(c.int(0), c.int(1), pointer[[2]int32](c, 3))
	case unix.SYS_PIPE2:
		return 0, k.pipe(pointer[[2]int32](c, 0), c.int(1))
	case unix.SYS_GETRANDOM:
		b := c.bytes(0)
		for i := range b {
			b[i] = byte(k.random())
		}
		return int64(len(b)), nil
	case unix.SYS_UNAME:
		name := pointer[unix.Utsname](c, 0)
		*name = unix.Utsname{}
		copy(name.Sysname[:], "Linux")
		copy(name.Release[:], "6.1.0")
		copy(name.Nodename[:len(name.Nodename)-1], k.world.CurrentHost().Name)
		return 0, nil
	}
	return k.fileCall(c)
}

// descriptorCalls are the calls whose first argument is a descriptor.
var descriptorCalls = []uintptr{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_READV, unix.SYS_WRITEV,
	unix.SYS_LSEEK, unix.SYS_FSTAT, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FCNTL, unix.SYS_FLOCK, unix.SYS_IOCTL,
	unix.SYS_DUP, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_SHUTDOWN,
	unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT,
	unix.SYS_RECVFROM, unix.SYS_SENDTO, unix.SYS_RECVMSG, unix.SYS_SENDMSG, unix.SYS_RECVMMSG, unix.SYS_SENDMMSG,
}

func isRealSocket(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
}

// terminalRequests are those by which programs find out whether a descriptor is a terminal.
var terminalRequests = []uint32{unix.TCGETS, unix.TCGETS2, unix.TIOCGWINSZ}

func (k *Kernel) descriptorCall(c call) (int64, error) {
	o, open := k.open[c.int(0)]
	if !open {
		return 0, unix.EBADF
	}
	if c.trap == unix.SYS_CLOSE {
		delete(k.open, c.int(0))
		delete(k.life().owned, c.int(0))
		return 0, o.close()
	}
	if c.trap == unix.SYS_IOCTL && slices.Contains(terminalRequests, uint32(c.int(1))) {
		return 0, unix.ENOTTY
	}
	if d, ok := o.(*endpointDescriptor); ok {
		return k.endpointCall(d, c)
	}
	return k.fileCall(c)
}
