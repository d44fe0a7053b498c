package runtime

import "unsafe"

// GreenNow returns the clocks of the caller's simulated host. Outside a simulation mono is zero,
// as it is in a synctest bubble, which has its own clock.
func GreenNow() (wall, mono int64) {
	if gp := getg(); gp.green == nil || gp.bubble != nil {
		return 0, 0
	}
	return greenNow()
}

func greenNow() (wall, mono int64) {
	if s := greenSimulating(); s != nil {
		return s.Now()
	}
	return 0, 0
}

// GreenMakeTime is set by package time. It stores the Time with those readings.
var GreenMakeTime func(wall, mono int64, time unsafe.Pointer)

func (greenAPI) MakeTime(wall, mono int64, time unsafe.Pointer) { GreenMakeTime(wall, mono, time) }

// GreenAfter rings alarm after d, on the hub of the caller's simulation.
func GreenAfter(d int64, alarm interface{ Ring() }) interface{ Stop() bool } {
	// It never rings at once, or a loop that sleeps until after some time would not get there.
	return getg().green.hub.sim.After(max(d, 1), alarm)
}

func greenSleep(ns int64) {
	m := getg().green
	if m == m.hub.loop {
		panic(plainError("greenhub: time.Sleep in a callback of a simulation; move it into greenlet.Spawn"))
	}
	switch b := greenBubbleOf(getg()); {
	case b == nil:
		m.sleep = GreenAfter(ns, (*greenSleeper)(m))
	case ns > 0:
		m.sleep = b.greenAt(b.now+min(ns, maxWhen-b.now), (*greenSleeper)(m))
	default:
		greenYield()
		return
	}
	gopark(nil, nil, waitReasonSleep, traceBlockSleep, 2)
}

// GreenPolled is told that the caller has asked the time, or whether a context has ended.
// A simulation preempts nobody, so this is where it interrupts a goroutine that spins.
func GreenPolled() {
	if getg().green != nil {
		greenPolled()
	}
}

func greenPolled() {
	if s := greenSimulating(); s != nil && GreenSwitches() {
		switch pause := s.Polled(); {
		case pause == 0:
		case getg().bubble != nil: // its clock stands still while anyone runs
			greenYield()
		default:
			greenSleep(pause)
		}
	}
}

type greenSleeper greenMark

func (s *greenSleeper) Ring() { goready(s.g.ptr(), 0) }

// greenTimer is a time.Timer or Ticker in a simulation, from one Reset to the next.
type greenTimer struct {
	owner        *timer
	alarm        interface{ Stop() bool }
	when, period int64
	dormant      bool // a ticker that nobody is reading, which must not keep time passing
}

// greenStartSimulated starts a new timer, and reports true, only if the caller is in a simulation.
func (t *timer) greenStartSimulated(when, period int64, f func(any, uintptr, int64), arg any) bool {
	if !GreenSimulating() {
		return false
	}
	t.f = f
	t.arg = arg
	t.greenReset(when, period)
	return true
}

// greenReset moves t to the caller's clock and host, whichever it was on before.
func (t *timer) greenReset(when, period int64) (pending bool) {
	if t.green != nil {
		pending = t.green.stop()
	} else {
		pending = t.stop()
	}
	t.green = nil
	if GreenSimulating() {
		t.green = &greenTimer{owner: t, when: when, period: period}
		t.green.noteSetter()
		t.green.arm()
	} else {
		t.reset(when, period)
	}
	return pending
}

func (t *greenTimer) arm() {
	_, now := greenNow()
	b := greenBubbleOf(getg())
	inBubble := b != nil && t.owner.isFake
	if inBubble {
		now = b.now
	}
	if t.period > 0 && t.when <= now {
		t.when += min(t.period*(1+(now-t.when)/t.period), maxWhen-t.when)
	}
	t.dormant = false
	if inBubble {
		t.alarm = b.greenAt(t.when, t)
	} else {
		t.alarm = GreenAfter(t.when-now, t)
	}
}

// Ring runs in the timer's bubble, or on the hub's loop, which joins the simulation for it.
func (t *greenTimer) Ring() {
	daemon := getg().greenDaemon
	greenSetDaemon(getg(), false)
	t.fire()
	t.dormant = t.period > 0
	awaited := !t.owner.isChan || t.owner.blocked > 0
	if t.dormant && awaited {
		t.arm()
	}
	greenSetDaemon(getg(), daemon)
}

func (t *greenTimer) receiving() {
	if t.dormant && GreenSimulating() {
		t.arm()
	}
}

func (t *greenTimer) stop() (pending bool) {
	pending = t.alarm.Stop() || t.dormant
	t.dormant = false
	unreceived := t.owner.isChan && timerchandrain(t.owner.hchan())
	return pending || unreceived
}
