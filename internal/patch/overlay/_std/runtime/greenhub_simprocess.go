package runtime

import "unsafe"

// The hosts of a simulation share one real process. This file lets the standard library
// keep apart what each would have to itself.

// GreenSharesProcess reports whether the caller is in a simulation that is not the whole of its process.
func GreenSharesProcess() bool { return GreenSimulating() && greenInitTasks == nil }

// GreenOnProcess calls use, hidden and muted, with the library's record of the caller's simulated
// process. Each package asserts the methods that it needs, since the runtime cannot name their types.
func GreenOnProcess(use func(process any)) {
	defer GreenReveal()
	s := greenEnter()
	if GreenStrict() {
		defer greenMute().end()
	}
	use(s.Process())
}

// GreenLocked tells the caller's simulation, if it is in one, that the caller has taken the lock at
// address. If its host's life ends before anyone calls GreenUnlocked, lock.Abandon is called.
func GreenLocked(address unsafe.Pointer, lock interface{ Abandon() }) {
	if getg().green != nil && GreenSharesProcess() {
		greenEnter().Locked(address, lock)
		GreenReveal()
	}
}

// GreenUnlocked undoes one GreenLocked.
func GreenUnlocked(address unsafe.Pointer) {
	if getg().green != nil && GreenSharesProcess() {
		greenEnter().Unlocked(address)
		GreenReveal()
	}
}

// GreenBequeath orders whoever next acquires address after all that the holder of an abandoned lock did.
func GreenBequeath(address unsafe.Pointer) {
	if m := getg().green; raceenabled && m != nil {
		ignoring := greenEnableRace()
		raceacquire(unsafe.Pointer(m.hub))
		racereleasemerge(address)
		greenRestoreRace(ignoring)
	}
}

// GreenLocalVariable returns a variable that key has for this life of the caller's host.
func GreenLocalVariable(key unsafe.Pointer) *any {
	defer GreenReveal()
	return greenEnter().Local(key)
}

// GreenLocal returns the value of that variable. If it has none, it gets initial.
func GreenLocal(key unsafe.Pointer, initial any) any {
	variable := GreenLocalVariable(key)
	if *variable == nil && initial != nil {
		greenStore(variable, initial)
	}
	return greenLoad(variable)
}

// GreenSetLocal replaces that value.
func GreenSetLocal(key unsafe.Pointer, value any) { greenStore(GreenLocalVariable(key), value) }

func greenSharedVariable(key unsafe.Pointer) *any {
	defer GreenReveal()
	return greenEnter().Shared(key)
}

// GreenShared returns the value that key has for all the hosts of this run, or nil.
func GreenShared(key unsafe.Pointer) any { return greenLoad(greenSharedVariable(key)) }

// GreenSetShared replaces that value.
func GreenSetShared(key unsafe.Pointer, value any) { greenStore(greenSharedVariable(key), value) }

// greenStore orders the caller before those who load the value, as a sync.Map does.
func greenStore(variable *any, value any) {
	*variable = value
	if raceenabled {
		racerelease(unsafe.Pointer(variable))
	}
}

func greenLoad(variable *any) any {
	if raceenabled {
		raceacquire(unsafe.Pointer(variable))
	}
	return *variable
}
