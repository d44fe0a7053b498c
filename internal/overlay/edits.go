package overlay

import "slices"

// edit is one change to one declaration of the standard library. No edit adds a
// line, so tracebacks keep Go's own line numbers.
type edit struct {
	file string // under GOROOT/src
	decl string // a function, Type.method, a struct type or Type.field
	how  change
	code string
}

type change int

const (
	prepend  change = iota // put code at the start of the function
	finish                 // put code at its end
	wrap                   // add "Unpatched" to the function's name; a file in _std takes the old one
	addField               // put code at the end of the struct, where it moves no other field
	retype                 // make code the field's type
	redirect               // code is "old -> new": the function's calls of old become calls of new
)

const (
	unaided      = "runtime.GreenBeginUnaided(); defer runtime.GreenEndUnaided()"
	withoutBaton = "defer runtime.GreenAcquire(runtime.GreenRelease())"
	exposed      = "fd.pd.green.unsafe.Store(true)"
)

// edits is the whole patch, beside the files in _std. Code that says "runtime."
// gets the import it needs, or loses the prefix inside that package.
var edits = slices.Concat(hubEdits, simulationEdits)

// hubEdits make goroutines greenlets.
var hubEdits = []edit{
	// Who is a greenlet.
	{"runtime/runtime2.go", "g", addField, "green *greenMark; greenLocks greenLockState; greenDaemon, greenDoomed bool"},
	{"runtime/proc.go", "newproc", prepend, "if getg().green != nil && greenGo(fn, sys.GetCallerPC()) { return }"},
	{"runtime/proc.go", "goexit1", prepend, "greenExit()"},
	{"time/sleep.go", "AfterFunc", prepend, "f = greenCallback(f)"},
	{"context/context.go", "AfterFunc", prepend, "f = greenCallback(f)"},
	{"runtime/mcleanup.go", "AddCleanup", prepend, "if GreenSimulating() { return Cleanup{} }; cleanup = greenCleanup(cleanup)"},
	{"runtime/mfinal.go", "SetFinalizer", redirect, "addfinalizer -> greenAddFinalizer"},
	{"runtime/mfinal.go", "runFinalizers", redirect, "reflectcall -> greenFinalize"},
	{"runtime/proc.go", "doInit", prepend, "greenInitHub(ts)"},

	// A hub's own goroutines count as the runtime's.
	{"runtime/traceback.go", "isSystemGoroutine", prepend, "if gp.greenDaemon && !fixed { return true }"},
	{"runtime/traceback.go", "tracebacksomeothers", redirect, "isSystemGoroutine -> greenOmitted"},

	// The mark follows iter.Pull.
	{"runtime/coro.go", "coro", addField, "green greenIterator"},
	{"runtime/coro.go", "coroswitch", wrap, ""},
	{"runtime/coro.go", "corostart", prepend, "getg().coroarg.green.start()"},
	{"runtime/coro.go", "coroexit", prepend, "c.green.exit()"},

	// A wait passes the baton on, and its end joins the hub's queue.
	{"runtime/proc.go", "gopark", prepend, "green := getg().green != nil || getg().greenLocks.reads > 0; if green { unlockf = greenPark(unlockf, reason) }"},
	{"runtime/proc.go", "gopark", finish, "if green { greenResume() }"},
	{"runtime/proc.go", "ready", prepend, "if gp.green != nil { if gp = greenDivert(gp); gp == nil { return } }"},
	{"runtime/netpoll.go", "netpollready", wrap, ""},
	{"runtime/proc.go", "Gosched", prepend, "if getg().green != nil && !greenInRuntime(sys.GetCallerPC()) && greenYield() { return }"},
	{"runtime/time.go", "timeSleep", prepend, "if greenSimulating() != nil { greenSleep(ns); return }; if ns <= 0 && greenYield() { return }"},
	// Closing a descriptor waits for the same stated reason as the runtime's own locks.
	{"runtime/sema.go", "semacquire1", prepend, "if profile != 0 && reason == waitReasonSemacquire && GreenSwitches() { reason = waitReasonSyncMutexLock }"},

	// A wait for a lock switches only if the holder has parked.
	{"runtime/proc.go", "allgadd", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.sema", retype, "runtime.GreenLock"},
	{"internal/sync/mutex.go", "Mutex.lockSlow", redirect, "runtime_SemacquireMutex -> greenSemacquire"},
	{"internal/sync/mutex.go", "Mutex.unlockSlow", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"internal/sync/mutex.go", "Mutex.Lock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.TryLock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.lockSlow", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.Unlock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.Unlock", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"sync/rwmutex.go", "RWMutex.rUnlockSlow", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"sync/rwmutex.go", "RWMutex.RLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RLock", redirect, "runtime_SemacquireRWMutexR -> rw.greenAwaitWriter"},
	{"sync/rwmutex.go", "RWMutex.TryRLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RUnlock", prepend, "rw.greenReaders().EndRead()"},
	{"sync/rwmutex.go", "RWMutex.Lock", redirect, "runtime_SemacquireRWMutex -> rw.greenAwaitReaders"},
	{"internal/poll/fd_mutex.go", "fdMutex", addField, "green [2]runtime.GreenLock"},
	{"internal/poll/fd_mutex.go", "FD.readLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "FD.writeLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "fdMutex.rwunlock", wrap, ""},

	// Sockets wait on their hub's poller.
	{"internal/poll/fd_poll_runtime.go", "pollDesc", addField, "green greenSource"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.close", prepend, "pd.green.close()"},
	{"internal/poll/fd_unix.go", "FD.Init", prepend, "fd.pd.green.tcp = len(net) >= 3 && net[:3] == `tcp`"},
	{"internal/poll/fd_unix.go", "FD.Read", redirect, "ignoringEINTRIO -> fd.greenRead"},
	{"internal/poll/fd_unix.go", "FD.Write", redirect, "ignoringEINTRIO -> fd.greenWrite"},
	{"internal/poll/fd_unix.go", "FD.RawRead", prepend, exposed},
	{"internal/poll/fd_unix.go", "FD.RawWrite", prepend, exposed},
	{"internal/poll/fd_unix.go", "FD.Dup", prepend, exposed},
	{"internal/poll/fd_posix.go", "FD.RawControl", prepend, exposed},

	// A parked send holds the value as of the send.
	{"runtime/chan.go", "chansend", prepend, "if block && getg().green != nil { var sent bool; if ep, sent = greenSend(c, ep, callerpc); sent { return true } }"},
	{"runtime/select.go", "reflect_rselect", prepend, "greenSelect(cases)"},

	// Kill and Timeout fail I/O.
	{"runtime/netpoll.go", "netpollcheckerr", prepend, "if greenInterrupted() { return pollErrTimeout }"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.prepare", prepend, "if err := greenBegin(mode, isFile); err != nil { return err }"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.wait", wrap, ""},
	{"internal/poll/fd_unix.go", "FD.Accept", wrap, ""},
	{"net/dial.go", "sysDialer.dialParallel", wrap, ""},
	{"net/lookup.go", "Resolver.lookupIPAddr", wrap, ""},
	{"net/http/client.go", "send", wrap, ""},
	{"net/http/roundtrip.go", "Transport.RoundTrip", redirect, "t.roundTrip -> t.greenRoundTrip"},
	{"net/http/transport.go", "Transport.prepareTransportCancel", prepend, "req = greenOriginal(req)"},
	{"net/http/transport.go", "persistConn.mapRoundTripError", prepend, "if greenGaveUp() { return err }"},
	{"database/sql/sql.go", "DB.conn", wrap, ""},

	// Calls that block in the kernel, in C or on the runtime's own goroutines.
	{"internal/poll/fd_unix.go", "FD", addField, "greenWriters, greenKind int32"},
	{"internal/poll/fd_unix.go", "FD.Read", wrap, ""},
	{"internal/poll/fd_unix.go", "FD.Write", wrap, ""},
	{"internal/poll/splice_linux.go", "Splice", prepend, "if dst.greenCopiesPlainly() || src.greenCopiesPlainly() { return 0, false, nil }"},
	{"internal/poll/sendfile_unix.go", "SendFile", prepend, "if dstFD.greenCopiesPlainly() || runtime.GreenSwitches() && !greenRegular(int(src)) { return 0, nil, false }"},
	{"os/exec_unix.go", "Process.wait", prepend, withoutBaton},
	{"syscall/syscall_linux.go", "Wait4", prepend, withoutBaton},
	{"syscall/syscall_bsd.go", "Wait4", prepend, withoutBaton},
	{"net/cgo_unix.go", "doBlockingWithCtx", prepend, withoutBaton},
	{"runtime/cpuprof.go", "runtime_pprof_readProfile", prepend, withoutBaton},
	{"runtime/trace.go", "ReadTrace", prepend, withoutBaton},
	{"runtime/trace.go", "traceAdvance", prepend, withoutBaton},
	{"runtime/mgc.go", "GC", prepend, withoutBaton}, // a loop may call it until a cleanup has run
	{"runtime/synctest.go", "synctestRun", prepend, withoutBaton},

	// What must not switch, or must work on a stalled hub.
	{"runtime/mgc.go", "gcBgMarkStartWorkers", prepend, unaided},
	{"sync/pool.go", "Pool.pinSlow", prepend, unaided},
	{"context/context.go", "cancelCtx.mu", retype, "greenMutex"},
	{"context/context.go", "cancelCtx.Err", wrap, ""},
	{"testing/testing.go", "M.startAlarm", prepend, unaided},
	{"os/signal/signal.go", "Notify", prepend, unaided},
	{"os/signal/signal.go", "Stop", prepend, unaided},
	{"os/signal/signal.go", "cancel", prepend, unaided},
}
