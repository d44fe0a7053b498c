package runtime

import (
	"internal/runtime/exithook"
	"internal/runtime/sys"
	"unsafe"
)

// GreenhubPatch is how the library finds greenAPI. It asserts that a *Func has
// this method, which compiles with or without the patch.
func (*Func) GreenhubPatch() (version int, api any) { return 8, greenAPI{} }

// greenAPI implements the library's native.Runtime, where it is documented.
type greenAPI struct{}

func (greenAPI) ID() int64 {
	greenEnterLibrary()
	return greenID()
}

func greenID() int64 {
	gp := getg()
	if m := gp.green; m != nil && !m.away {
		return m.id
	}
	return int64(gp.goid)
}

func (greenAPI) Hide()                   { GreenHide() }
func (greenAPI) Reveal()                 { GreenReveal() }
func (greenAPI) Detour() int32           { return GreenDetour() }
func (greenAPI) Restore(hidden int32)    { GreenRestore(hidden) }
func (greenAPI) Join(hub unsafe.Pointer) { GreenJoin(hub) }

func (greenAPI) DisownLocks() { getg().greenLocks.disown() }

func (greenAPI) BeginSuspend() {
	getg().greenLocks.beginAway()
	GreenHide()
}

func (greenAPI) EndSuspend() {
	GreenReveal()
	getg().greenLocks.endAway()
}

func (greenAPI) NewHub(host any) (hub, loop unsafe.Pointer) {
	h := &greenHub{host: host.(greenHost)}
	h.loop = &greenMark{hub: h}
	return unsafe.Pointer(h), unsafe.Pointer(h.loop)
}

func (greenAPI) BecomeLoop(hub unsafe.Pointer) {
	gp := getg()
	loop := (*greenHub)(hub).loop
	loop.id = int64(gp.goid) | greenIDBit
	loop.hidden = 0
	loop.attach(gp)
}

func (greenAPI) Spawn(hub unsafe.Pointer, fn func()) unsafe.Pointer {
	return unsafe.Pointer((*greenHub)(hub).newGreenlet(*(**funcval)(unsafe.Pointer(&fn)), sys.GetCallerPC()))
}

func (greenAPI) Switch(mark unsafe.Pointer) {
	m := getg().green
	m.passTo((*greenMark)(mark))
	m.park(greenCommitSwitch)
	greenEnterLibrary()
}

func (greenAPI) AtExit(fn func()) { exithook.Add(exithook.Hook{F: fn, RunOnFailure: true}) }

func (greenAPI) MarkID(mark unsafe.Pointer) int64        { return (*greenMark)(mark).id }
func (greenAPI) Waiting(mark unsafe.Pointer) bool        { return (*greenMark)(mark).native }
func (greenAPI) WantsLock(mark unsafe.Pointer) bool      { return (*greenMark)(mark).line != nil }
func (greenAPI) Task(mark unsafe.Pointer) unsafe.Pointer { return (*greenMark)(mark).task }
func (greenAPI) SetTask(mark, task unsafe.Pointer)       { (*greenMark)(mark).task = task }

func (greenAPI) SetCancelled(mark unsafe.Pointer, cancelled bool) {
	m := (*greenMark)(mark)
	m.cancelled.Store(cancelled)
	if cancelled {
		m.interrupt()
	}
}

func (greenAPI) SetExempt(mark unsafe.Pointer, exempt bool) {
	m := (*greenMark)(mark)
	m.exempt = exempt
	if !exempt {
		m.interrupt()
	}
}

func (greenAPI) Take(hub unsafe.Pointer, newcomers bool) unsafe.Pointer {
	h := (*greenHub)(hub)
	if h.local.empty() && h.pending.Load() {
		lock(&h.lock)
		h.local = h.remote
		h.remote = gQueue{}
		h.pending.Store(false)
		unlock(&h.lock)
	}
	if h.local.empty() {
		return nil
	}
	isNewcomer := h.local.head.ptr().green.task == nil
	if isNewcomer && !newcomers {
		return nil
	}
	m := h.local.pop().green
	m.native = false
	return unsafe.Pointer(m)
}

func (greenAPI) SetAsleep(hub unsafe.Pointer, asleep bool) bool {
	h := (*greenHub)(hub)
	wasDozing := h.dozing
	lock(&h.lock)
	asleep = asleep && h.idle()
	h.asleep = asleep
	h.dozing = asleep
	unlock(&h.lock)
	if asleep { // a callback may have left a lock for a greenlet to release
		getg().greenLocks.beginAway()
	} else if wasDozing {
		getg().greenLocks.endAway()
	}
	return asleep
}

func (greenAPI) AwaitErrand(hub unsafe.Pointer) bool {
	h := (*greenHub)(hub)
	lock(&h.lock)
	for !h.errand && !h.closed {
		h.courier.set(getg())
		goparkunlock(&h.lock, greenWaitReason, traceBlockGeneric, 1)
		lock(&h.lock)
	}
	open := !h.closed
	h.errand = false
	unlock(&h.lock)
	return open
}

func (greenAPI) Close(hub unsafe.Pointer, force bool) bool {
	h := (*greenHub)(hub)
	lock(&h.lock)
	if !force && !h.idle() {
		unlock(&h.lock)
		return false
	}
	h.closed = true
	courier := h.takeCourier()
	unlock(&h.lock)
	if courier != nil {
		goready(courier, 0)
	}
	return true
}
