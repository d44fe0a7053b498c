package runtime

import "unsafe"

// greenHost is the library's side of a hub: its patch.host, where the methods are
// documented. Only the baton's holder calls them, except for Go.
type greenHost interface {
	Started()
	Waits() (next unsafe.Pointer)
	WaitsForLock()
	Ends() (next unsafe.Pointer)
	Go(job GreenJob)
	Hold() (release func())

	BeginRead(conn unsafe.Pointer) error
	BeginPeek() error
	BeginDial() error
	BeginWrite(conn unsafe.Pointer, request bool) error
	ContinueWrite(conn unsafe.Pointer)
	EndWrite()
	Cancelled() bool
	BeginCall(at GreenFrame, abort func(cause error)) GreenCall
	WaitExempt(reading unsafe.Pointer, wait func() (interrupted bool)) error

	Watch(fd int, ready func(read, write, unusual bool)) (stop func())

	ResumeIterator(held unsafe.Pointer) (base unsafe.Pointer)
	SuspendIterator(base unsafe.Pointer) (held unsafe.Pointer)
}

// GreenJob is the body of a goroutine that has yet to start.
type GreenJob = interface{ Run() }

// GreenStart runs job as a greenlet of hub. Any goroutine may call it.
func GreenStart(hub unsafe.Pointer, job GreenJob) { (*greenHub)(hub).host.Go(job) }

// GreenHold tells the calling greenlet's hub that something outside may wake it, until any
// goroutine calls release.
func GreenHold() (release func()) { return getg().green.hub.host.Hold() }
