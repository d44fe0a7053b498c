package overlay

// hubEdits make goroutines greenlets.
var hubEdits = []edit{
	// Who is a greenlet.
	{"runtime/runtime2.go", "g", addField, "green *greenMark; greenLocks greenLockState; greenDaemon bool"},
	{"runtime/proc.go", "newproc", prepend, "if getg().green != nil && greenGo(fn, sys.GetCallerPC()) { return }"},
	{"runtime/proc.go", "goexit1", prepend, "greenExit()"},
	{"time/sleep.go", "AfterFunc", prepend, "if clock := runtime.GreenCallersClock(); clock != nil { return greenAfterFunc(clock, d, f) }; f = GreenCallback(f)"},
	{"context/context.go", "AfterFunc", prepend, "f = time.GreenCallback(f)"},
	{"runtime/mcleanup.go", "AddCleanup", prepend, "cleanup = greenCleanup(cleanup)"},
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
	{"runtime/proc.go", "gopark", prepend, "green := getg().green != nil || getg().greenLocks.unlistedCount > 0; getg().greenLocks.changes++; if green { unlockf = greenPark(unlockf, reason) }"},
	{"runtime/proc.go", "gopark", finish, "if green { greenResume() }"},
	{"runtime/proc.go", "ready", prepend, "if gp.green != nil { if gp = greenDivert(gp); gp == nil { return } }"},
	{"runtime/netpoll.go", "netpollready", wrap, ""},
	{"runtime/proc.go", "Gosched", prepend, "if getg().green != nil && !greenInRuntime(sys.GetCallerPC()) && greenYield() { return }"},
	{"runtime/time.go", "timeSleep", prepend, "if ns <= 0 && greenYield() { return }"},
	{"runtime/sema.go", "semacquire1", prepend, "reason = greenSemaphoreWait(profile, reason)"},

	// A parked send holds the value as of the send.
	{"runtime/chan.go", "chansend", prepend, "if block && getg().green != nil { var sent bool; if ep, sent = greenSend(c, ep, callerpc); sent { return true } }"},
	{"runtime/select.go", "reflect_rselect", prepend, "greenSelect(cases)"},

	// Calls that block in the kernel, in C or on the runtime's own goroutines.
	{"os/exec_unix.go", "Process.wait", prepend, withoutBaton},
	{"syscall/syscall_linux.go", "Wait4", prepend, withoutBaton},
	{"syscall/syscall_bsd.go", "Wait4", prepend, withoutBaton},
	{"net/cgo_unix.go", "doBlockingWithCtx", prepend, withoutBaton},
	{"runtime/cpuprof.go", "runtime_pprof_readProfile", prepend, withoutBaton},
	{"runtime/trace.go", "ReadTrace", prepend, withoutBaton},
	{"runtime/trace.go", "traceAdvance", prepend, withoutBaton},
	{"runtime/mgc.go", "GC", prepend, "if GreenSwitches() { " + withoutBaton + " }"}, // a loop may call it until a cleanup has run
	{"runtime/synctest.go", "synctestRun", prepend, withoutBaton},

	// What must not switch, or must work on a stalled hub.
	{"runtime/mgc.go", "gcBgMarkStartWorkers", prepend, hidden},
	{"sync/pool.go", "Pool.pinSlow", prepend, hidden},
	{"context/context.go", "cancelCtx.mu", retype, "greenMutex"},
	{"context/context.go", "cancelCtx.Err", wrap, ""},
	{"testing/testing.go", "M.startAlarm", prepend, hidden},
	{"net/http/server.go", "Server.Serve", wrap, ""},
	{"os/signal/signal.go", "Notify", prepend, hidden},
	{"os/signal/signal.go", "Stop", prepend, hidden},
	{"os/signal/signal.go", "cancel", prepend, hidden},
}
