package overlay

const (
	simulatedCall    = "if runtime.GreenSimulatesCall(a1) { r, errno := runtime.GreenSyscall(trap, a1, a2, a3, "
	simulatedResults = "; return r, greenSecondResult(a2, a3, errno), Errno(errno) }"
	simulatedFcntl   = "if fd >= runtime.GreenFirstDescriptor { r, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), uintptr(cmd), uintptr(arg)); " +
		"if errno != 0 { return -1, errno }; return int(r), nil }"
	seededRand    = "runtime_rand -> runtime.GreenRand"
	seededEntropy = "if runtime.GreenEntropy(b) { return }"
	notedKey      = "runtime.GreenNoteKey(key)"
	noRecords     = "if runtime.GreenSimulating() { return nil, greenNoRecord(name) }"
	supported     = "if runtime.GreenSimulating() { return true }"
)

// simulationEdits give a simulation's goroutines its time, chance and system calls.
var simulationEdits = []edit{
	// Time.
	{"time/time.go", "Now", prepend, "if wall, mono := runtime.GreenNow(); mono != 0 { runtime.GreenPolled(); return greenAt(wall, mono) }"},
	{"runtime/time.go", "time_runtimeNano", prepend, "if _, mono := GreenNow(); mono != 0 { return mono }"},
	{"runtime/time.go", "time_runtimeIsBubbled", prepend, "if GreenSimulating() { return true }"},
	{"runtime/time.go", "timer", addField, "green *greenTimer"},
	{"runtime/time.go", "timeSleep", prepend, "if greenSimulating() != nil { greenSleep(ns); return }"},
	{"context/context.go", "AfterFunc", prepend, "if runtime.GreenSimulating() { f = greenOnCallersHost(f) }"},
	{"runtime/time.go", "stopTimer", prepend, "if t.green != nil { return t.green.stop() }"},
	{"runtime/time.go", "resetTimer", prepend, "if t.green != nil || GreenSimulating() { t.greenWatch(period); return t.greenReset(when, period) }"},
	{"runtime/time.go", "timer.maybeRunChan", prepend, "if t.green != nil { t.green.receiving(); return }"},

	// The bubbles of package synctest.
	{"runtime/synctest.go", "synctestBubble", addField, "green greenBubble"},
	{"runtime/synctest.go", "synctestRun", prepend, "if GreenSimulating() && getg().bubble == nil { greenRunBubble(f, sys.GetCallerPC()); return }"},
	{"runtime/synctest.go", "synctestWait", prepend, "if b := greenBubbleOf(getg()); b != nil { b.greenAwaitIdle(); return }"},

	// Chance.
	{"runtime/select.go", "selectgo", redirect, "cheaprandn -> greenSelectRand"},
	{"runtime/rand.go", "bootstrapRand", prepend, "if !mainStarted && greenSeedProcess() { return greenFixedRand() }"},
	{"math/rand/rand.go", "globalRand", prepend, "if runtime.GreenSimulating() { return greenGlobal() }"},
	{"math/rand/rand.go", "Seed", prepend, "if runtime.GreenSimulating() { greenSeed(seed); return }"},
	{"math/rand/rand.go", "runtimeSource.Int63", redirect, seededRand},
	{"math/rand/rand.go", "runtimeSource.Uint64", redirect, seededRand},
	{"math/rand/v2/rand.go", "runtimeSource.Uint64", redirect, seededRand},
	{"hash/maphash/maphash.go", "MakeSeed", redirect, "randUint64 -> runtime.GreenRand"},
	{"os/tempfile.go", "nextRandom", redirect, "runtime_rand -> runtime.GreenTempRand"},
	// GOFIPS140 can replace package drbg with a snapshot that no overlay reaches. That draws
	// on sysrand, and a simulation refuses a snapshot which draws on anything else.
	{"crypto/internal/fips140/drbg/rand.go", "Read", prepend, seededEntropy},
	{"crypto/internal/sysrand/rand.go", "Read", prepend, seededEntropy},
	{"internal/runtime/maps/table.go", "Iter.Init", finish, "if GreenActive { it.greenOrder() }"},
	{"internal/runtime/maps/table.go", "Iter.Next", prepend, "if it.dirIdx == greenListed { it.greenNext(); return }"},
	{"internal/runtime/maps/runtime.go", "runtime_mapassign", prepend, "if GreenActive { GreenNote(typ.Key, abi.NoEscape(key)) }"},
	{"internal/runtime/maps/runtime_fast64.go", "runtime_mapassign_fast64ptr", prepend, "if GreenActive { greenNotePointer(typ, key) }"},
	{"sync/map.go", "Map.Store", prepend, notedKey},
	{"sync/map.go", "Map.LoadOrStore", prepend, notedKey},
	{"sync/map.go", "Map.Swap", prepend, notedKey},
	{"sync/map.go", "Map.Range", prepend, "if runtime.GreenSimulating() { m.greenRange(f); return }"},

	// What would differ from one run or machine to the next.
	{"sync/pool.go", "Pool.Get", prepend, "if runtime.GreenSimulating() { return p.greenGet() }"},
	{"sync/pool.go", "Pool.Put", prepend, "if runtime.GreenSimulating() { p.greenPut(x); return }"},
	{"runtime/mfinal.go", "SetFinalizer", prepend, "if finalizer != nil && GreenSimulating() { return }"},
	{"runtime/mcleanup.go", "AddCleanup", prepend, "if GreenSimulating() { return Cleanup{} }"},
	{"runtime/debug.go", "NumCPU", prepend, "if GreenSimulating() { return greenCPUs }"},
	{"runtime/debug.go", "GOMAXPROCS", prepend, "if GreenSimulating() { return greenSetProcs(n) }"},
	{"runtime/panic.go", "gopanic", redirect, "preprintpanics -> greenUnrecovered"},
	{"runtime/signal_unix.go", "sigpanic", prepend, "greenFault()"},

	// What these find in their weak caches depends on the collector, and so would the places to switch.
	{"crypto/tls/cache.go", "weakCertCache.newCert", prepend, "if runtime.GreenSimulating() { return x509.ParseCertificate(der) }"},
	{"unique/handle.go", "Make", prepend, "if runtime.GreenSimulating() { " + hidden + " }"},

	// No goroutine outlives its simulation.
	{"runtime/runtime2.go", "g", addField, "greenTerminated bool"},
	{"runtime/proc.go", "gopark", finish, "if green { greenVanishIfTerminated() }"}, // hubEdits declare green
	{"runtime/proc.go", "goexit1", prepend, "greenExitBubble(); getg().greenTerminated = false"},
	{"runtime/coro.go", "coro", addField, "greenSim greenSimIterator"},
	{"runtime/coro.go", "newcoro", redirect, "c.gp.set -> c.greenBegin"},
	{"runtime/coro.go", "coroswitch", finish, "greenVanishIfTerminated()"},
	{"runtime/coro.go", "coroexit", prepend, "c.greenSim.exit()"},

	// What a test sets up in a simulation, it takes down there.
	{"testing/testing.go", "common", addField, "greenSimulated bool"},
	{"testing/testing.go", "tRunner", prepend, "t.greenSimulated = runtime.GreenSimulating()"},
	{"testing/testing.go", "common.Cleanup", prepend, "if c.greenVisited() { runtime.GreenCleanup(f); return }"},
	{"testing/testing.go", "common.Context", prepend, "if c.greenVisited() { return runtime.GreenTestContext().(context.Context) }"},
	{"testing/testing.go", "M.Run", redirect, "m.startAlarm -> m.greenStartAlarm"},
	{"testing/testing.go", "T.Parallel", prepend, "if t.greenRunsAlone() { return }"},

	// System calls.
	{"syscall/syscall_linux.go", "Syscall", prepend, simulatedCall + "0, 0, 0)" + simulatedResults},
	{"syscall/syscall_linux.go", "Syscall6", prepend, simulatedCall + "a4, a5, a6)" + simulatedResults},
	{"syscall/syscall_linux.go", "RawSyscall6", prepend, simulatedCall + "a4, a5, a6)" + simulatedResults},
	{"internal/syscall/unix/fcntl_unix.go", "Fcntl", prepend, simulatedFcntl}, // it goes through the runtime, and not package syscall
	{"syscall/exec_unix.go", "forkExec", prepend, "if runtime.GreenSimulating() { return 0, Errno(runtime.GreenRefuse()) }"},
	{"syscall/syscall_unix.go", "Errno.Error", prepend, "if e == runtime.GreenNotSimulated { return `not available in a simulation` }"},
	{"syscall/syscall_unix.go", "Errno.Is", prepend, "if e == runtime.GreenNotSimulated { e = ENOSYS }"},
	{"runtime/netpoll_epoll.go", "netpollopen", prepend, "if fd >= GreenFirstDescriptor { return 0 }"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.init", wrap, ""},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.close", prepend, "if pd.green.simulated() { pd.green.sim.close() }"},

	// What the standard library only tries, and can do without.
	{"internal/poll/copy_file_range_unix.go", "CopyFileRange", prepend, "if runtime.GreenSimulating() { return 0, false, nil }"},
	{"os/pidfd_linux.go", "pidfdWorks", prepend, "if runtime.GreenSimulating() { return false }"},

	// Names, and what package net learns once of the real machine.
	{"net/lookup_unix.go", "Resolver.lookupHost", prepend, "if runtime.GreenSimulating() { return runtime.GreenLookupHost(host) }"},
	{"net/lookup_unix.go", "Resolver.lookupPort", prepend, "if runtime.GreenSimulating() { return lookupPortMap(network, service) }"},
	{"net/lookup_unix.go", "Resolver.lookupCNAME", prepend, "if runtime.GreenSimulating() { return ``, greenNoRecord(name) }"},
	{"net/lookup_unix.go", "Resolver.lookupSRV", prepend, "if runtime.GreenSimulating() { return ``, nil, greenNoRecord(name) }"},
	{"net/lookup_unix.go", "Resolver.lookupMX", prepend, noRecords},
	{"net/lookup_unix.go", "Resolver.lookupNS", prepend, noRecords},
	{"net/lookup_unix.go", "Resolver.lookupTXT", prepend, noRecords},
	{"net/lookup_unix.go", "Resolver.lookupAddr", prepend, "if runtime.GreenSimulating() { return nil, greenNoRecord(addr) }"},
	{"net/ipsock.go", "supportsIPv4", prepend, supported},
	{"net/ipsock.go", "supportsIPv6", prepend, supported},
	{"net/ipsock.go", "supportsIPv4map", prepend, supported},
	{"net/mptcpsock_linux.go", "supportsMultipathTCP", prepend, "if runtime.GreenSimulating() { return false }"},
	{"net/net.go", "listenerBacklog", prepend, "if runtime.GreenSimulating() { return 1 }"},
}
