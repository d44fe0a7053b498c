package overlay

// imitated lists the declarations of Go's that no edit touches, but that _std imitates or
// relies on for more than a signature. They are named as an edit names them.
var imitated = []struct {
	file  string // under GOROOT/src
	decls string // separated by spaces
	why   string
}{
	{"runtime/proc.go", "park_m schedule execute runqput goready wakep", "a hand-off of the baton does their work without the scheduler"},
	{"runtime/proc.go", "newproc1 goexit0 gdestroy", "a greenlet begins parked, and its g is reused"},
	{"runtime/proc.go", "atomicAllG atomicAllGIndex", "a lock names its holder by a place in allgs"},
	{"runtime/proc.go", "initTask doInit1", "monkey/all is initialised out of turn"},
	{"runtime/proc.go", "main", "the main goroutine is locked to its thread until main.main"},
	{"runtime/proc.go", "gcount", "a hub's own goroutines are counted in ngsys"},
	{"runtime/runtime2.go", "waitReasonZero _Gidle", "every wait and state is classed as parked or running"},
	{"runtime/coro.go", "coroswitch_m", "it switches goroutines without gopark and ready"},
	{"runtime/netpoll.go", "pollDesc netpollblock netpollblockcommit netpollunblock netpollgoready poll_runtime_pollWait", "a hub's poller and a kill wake the goroutines that these park"},
	{"runtime/chan.go", "send recv chanrecv waitq.dequeue", "a parked send's value is copied, and a simulation takes a goroutine off its channel"},
	{"runtime/select.go", "runtimeSelect waitq.dequeueSudoG", "a parked send's value is copied, and a simulation takes a goroutine off its channel"},
	{"runtime/sema.go", "semrelease1 semaRoot.queue semaRoot.dequeue notifyListWait notifyListNotifyOne", "a simulation takes a goroutine off a semaphore or a Cond"},
	{"runtime/time.go", "timer.modify timer.stop blockTimerChan unblockTimerChan", "a virtual clock watches timers, and a simulation runs its own"},
	{"runtime/mfinal.go", "finalizer", "a finalizer's call is made again by a greenlet"},
	{"runtime/preempt.go", "suspendG resumeG", "a greenlet's stack is searched for deferred calls"},
	{"runtime/panic.go", "deferreturn Goexit _panic.nextDefer _panic.initOpenCodedDefers", "a running deferred call is told by its caller's frame"},
	{"cmd/compile/internal/ssagen/ssa.go", "state.emitOpenDeferInfo state.openDeferRecord state.openDeferSave state.openDeferExit", "they give open-coded defers their slots and bits"},
	{"cmd/compile/internal/ssagen/pgen.go", "cmpstackvarlt ssafn.AllocFrame", "they put the slots of open-coded defers in a row, at the top of the frame"},
	{"internal/runtime/maps/table.go", "Iter", "a simulation keeps its list of keys in these fields"},
	{"internal/runtime/maps/map.go", "Map.getWithKey", "a simulation's range looks each key up again"},
	{"sync/mutex.go", "Mutex", "an RWMutex reaches through it to the holder"},
	{"sync/rwmutex.go", "RWMutex RWMutex.TryLock", "the readers' semaphore holds their record"},
	{"internal/poll/fd_mutex.go", "fdMutex.rwlock fdMutex.increfAndClose mutexClosed", "a greenlet waits for a descriptor's locks beside them"},
	{"context/context.go", "cancelCtx.cancel cancelCtx.propagateCancel", "they run under the lock that the patch replaces"},
	{"crypto/tls/conn.go", "Conn.readRecordOrCCS", "it goes to the socket only when its buffers are empty"},
	{"net/http/server.go", "connReader.backgroundRead connReader.Read", "a postponed read counts as under way"},
	{"net/http/transport.go", "Transport.Clone Transport.onceSetNextProtoDefaults persistConn.readLoop", "each hub has a copy of a Transport, and checks its idle connections itself"},
}
