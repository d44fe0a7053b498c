package runtime

import "internal/runtime/atomic"

// A greenlet's wait for a lock switches only if a holder has parked. A holder that itself
// waits for a lock, without having given up a baton, is as parked as that lock's holder,
// and one that waits for an iter.Pull body is as parked as that body.
//
// Holders run on other threads meanwhile, and a wrong "parked" would lose an update. So
// each is observed before and after what is learnt from it, and a change means "running".

// greenActivity is what a holder was doing at one moment. The zero value is running.
type greenActivity struct {
	parked  bool
	awaited GreenLockID // if not parked, the lock that it is blocked on
	changes uint32      // equal in two observations only if it was in one wait throughout
}

func (h greenHolder) observe() greenActivity {
	gp := h.goroutine()
	if gp == nil {
		return greenActivity{parked: true}
	}
	s := &gp.greenLocks
	activity := greenActivity{changes: atomic.Load(&s.changes)}
	stopped := greenStopped(gp)
	switch {
	case atomic.Loadint32(&s.away) > 0:
		activity.parked = true
	case atomic.Loadint32(&s.hidden) > 0:
		// A hidden holder counts as running, whatever it waits for.
	default:
		activity.awaited = GreenLockID(atomic.Loaduintptr((*uintptr)(&s.awaited)))
		if activity.awaited == 0 {
			activity.awaited = GreenLockID(atomic.Loaduintptr((*uintptr)(&s.pulling)))
		}
		activity.parked = stopped && activity.awaited == 0
	}
	if atomic.Load(&s.changes) != activity.changes {
		return greenActivity{}
	}
	return activity
}

// greenStopped reports whether gp has ended, or is in a wait of the program's.
func greenStopped(gp *g) bool {
	switch readgstatus(gp) &^ _Gscan {
	case _Gidle, _Grunnable, _Grunning, _Gsyscall, _Gcopystack, _Gpreempted:
		return false
	case _Gwaiting:
		return gp.greenLocks.parksIn(gp.waitreason)
	}
	return true
}

// greenPath finds a cycle on a path of holders, by Brent's method: it keeps the holder
// of every step whose number is a power of two, and waits to meet that one again.
type greenPath struct {
	landmark greenHolder
	steps    uint
}

func (p greenPath) through(h greenHolder) greenPath {
	p.steps++
	if p.steps&(p.steps-1) == 0 {
		p.landmark = h
	}
	return p
}

// holderParked reports whether some holder of id has parked, or is in a cycle of waits.
func (id GreenLockID) holderParked(path greenPath) bool {
	if id.isReaders() {
		return id.readerParked(path)
	}
	holder := id.holder()
	if holder == 0 {
		return false
	}
	activity := holder.observe()
	return id.holder() == holder && holder.parkedIn(activity, path)
}

// parkedIn reports whether h is still in the activity, and that amounts to being parked.
func (h greenHolder) parkedIn(activity greenActivity, path greenPath) bool {
	parked := activity.parked
	if activity.awaited != 0 {
		parked = h == path.landmark || activity.awaited.holderParked(path.through(h))
	}
	return parked && h.observe() == activity
}

// readerParked is holderParked for the readers of an RWMutex. A reader lists its read
// locks before any wait, so those that are not listed are running.
func (id GreenLockID) readerParked(path greenPath) bool {
	type blockedReader struct {
		name     greenHolder
		activity greenActivity
	}
	var blocked []blockedReader // following them takes other buckets' locks

	r := id.lockRecord()
	listed := greenListed(atomic.Loadint32((*int32)(id.word())))
	r.checkNames(listed)
	nameless := r.reads < listed.count() // those have ended, or could be anyone
	parked := nameless || r.readers.contains(func(key uintptr) bool {
		reader := greenHolder(key)
		activity := reader.observe()
		if activity.awaited != 0 {
			blocked = append(blocked, blockedReader{reader, activity})
			return false
		}
		return reader.parkedIn(activity, path)
	})
	r.unlock()

	for i := 0; i < len(blocked) && !parked; i++ {
		parked = blocked[i].name.parkedIn(blocked[i].activity, path)
	}
	return parked
}
