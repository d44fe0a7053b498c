package overlay

import "slices"

const (
	simulatedExit = "if runtime.GreenSimulating() && runtime.GreenSwitches() { runtime.GreenExit(code) }"
	currentLogger = "l = l.greenCurrent()"
	changedLogger = "l = l.greenToChange()"
)

// processEdits give each life of a simulated host what a process has to itself.
var processEdits = slices.Concat([]edit{
	// Its environment.
	{"syscall/env_unix.go", "Getenv", prepend, "if runtime.GreenSharesProcess() { return greenGetenv(key) }"},
	{"syscall/env_unix.go", "Environ", prepend, "if runtime.GreenSharesProcess() { return greenEnviron() }"},
	{"syscall/env_unix.go", "Setenv", prepend, "if runtime.GreenSharesProcess() { return greenSetenv(key, value) }"},
	{"syscall/env_unix.go", "Unsetenv", prepend, "if runtime.GreenSharesProcess() { greenUnsetenv(key); return nil }"},
	{"syscall/env_unix.go", "Clearenv", prepend, "if runtime.GreenSharesProcess() { greenClearenv(); return }"},

	// Its signals. Go itself refuses a nil channel.
	{"os/signal/signal.go", "Notify", prepend, "if c != nil && greenSimulated(func(s greenSignals) { s.Notify(c, sig) }) { return }"},
	{"os/signal/signal.go", "Stop", prepend, "if greenSimulated(func(s greenSignals) { s.Stop(c) }) { return }"},
	{"os/signal/signal.go", "Ignore", prepend, "if greenSimulated(func(s greenSignals) { s.Ignore(sig) }) { return }"},
	{"os/signal/signal.go", "Reset", prepend, "if greenSimulated(func(s greenSignals) { s.Reset(sig) }) { return }"},
	{"os/signal/signal.go", "Ignored", prepend, "if is := false; greenSimulated(func(s greenSignals) { is = s.Ignored(sig) }) { return is }"},

	// Its end.
	{"os/proc.go", "Exit", prepend, simulatedExit},
	{"runtime/runtime.go", "syscall_Exit", prepend, simulatedExit},

	// The locks that its end releases.
	{"sync/mutex.go", "Mutex.Lock", finish, "m.greenLocked()"},
	{"sync/mutex.go", "Mutex.TryLock", redirect, "m.mu.TryLock -> m.greenTryLock"},
	{"sync/mutex.go", "Mutex.Unlock", prepend, "m.greenUnlocking()"},
	{"sync/rwmutex.go", "RWMutex.Lock", redirect, "rw.readerCount.Add -> rw.greenAnnounceWriter"},
	{"sync/rwmutex.go", "RWMutex.TryLock", redirect, "rw.readerCount.CompareAndSwap -> rw.greenTryWriter"},
	{"sync/rwmutex.go", "RWMutex.RLock", finish, "rw.greenReadLocked()"},
	{"sync/rwmutex.go", "RWMutex.TryRLock", redirect, "rw.readerCount.CompareAndSwap -> rw.greenTryReader"},
	{"sync/rwmutex.go", "RWMutex.RUnlock", prepend, "rw.greenReadUnlocking()"},
	{"internal/poll/fd_mutex.go", "fdMutex.rwunlock", prepend, "mu.greenUnlocking(read)"},

	// The default loggers that a run sets are its own.
	{"log/log.go", "Logger.output", prepend, currentLogger},
	{"log/log.go", "Logger.Writer", prepend, currentLogger},
	{"log/log.go", "Logger.Flags", prepend, currentLogger},
	{"log/log.go", "Logger.Prefix", prepend, currentLogger},
	{"log/log.go", "Logger.SetOutput", prepend, changedLogger},
	{"log/log.go", "Logger.SetFlags", prepend, changedLogger},
	{"log/log.go", "Logger.SetPrefix", prepend, changedLogger},
	{"log/slog/logger.go", "Default", prepend, "if own := greenDefault(); own != nil { return own }"},
	{"log/slog/logger.go", "SetDefault", redirect, "defaultLogger.Store -> greenSetDefault"},

	// What a test logs under -v is not the output of a host.
	{"testing/testing.go", "chattyPrinter.Printf", prepend, "if runtime.GreenSharesProcess() { " + hidden + " }"},
	{"testing/testing.go", "chattyPrinter.Updatef", prepend, "if runtime.GreenSharesProcess() { " + hidden + " }"},
},
	infallibleCalls("syscall/zsyscall_linux_amd64.go"),
	infallibleCalls("syscall/zsyscall_linux_arm64.go"),
)

// infallibleCalls returns the edits that hand a simulation the system calls which cannot fail.
func infallibleCalls(file string) (edits []edit) {
	for _, name := range []string{"Getpid", "Getppid", "Gettid", "Getuid", "Geteuid", "Getgid", "Getegid", "Umask"} {
		edits = append(edits, edit{file, name, redirect, "rawSyscallNoError -> greenRawSyscallNoError"})
	}
	return edits
}
