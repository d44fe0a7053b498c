//go:build race && linux

package runtime

import "unsafe"

// A strict hub calls the library through these types, which mute each call. None embeds what it
// wraps, so a method that is added to an interface does not compile until it is here too.

type greenMutedHost struct{ host greenHost }

func (h greenMutedHost) Started() {
	defer greenMute().end()
	h.host.Started()
}

func (h greenMutedHost) Waits() (next unsafe.Pointer) {
	defer greenMute().end()
	return h.host.Waits()
}

func (h greenMutedHost) WaitsForLock() {
	defer greenMute().end()
	h.host.WaitsForLock()
}

func (h greenMutedHost) Ends() (next unsafe.Pointer) {
	defer greenMute().end()
	return h.host.Ends()
}

// Go uses none of the hub's state, and its job must follow the caller.
func (h greenMutedHost) Go(job GreenJob) { h.host.Go(job) }

func (h greenMutedHost) Hold() (release func()) {
	defer greenMute().end()
	return greenMutedFunc(h.host.Hold())
}

func (h greenMutedHost) BeginRead(conn unsafe.Pointer) error {
	defer greenMute().end()
	return h.host.BeginRead(conn)
}

func (h greenMutedHost) BeginPeek() error {
	defer greenMute().end()
	return h.host.BeginPeek()
}

func (h greenMutedHost) BeginDial() error {
	defer greenMute().end()
	return h.host.BeginDial()
}

func (h greenMutedHost) BeginWrite(conn unsafe.Pointer, request bool) error {
	defer greenMute().end()
	return h.host.BeginWrite(conn, request)
}

func (h greenMutedHost) ContinueWrite(conn unsafe.Pointer) {
	defer greenMute().end()
	h.host.ContinueWrite(conn)
}

func (h greenMutedHost) EndWrite() {
	defer greenMute().end()
	h.host.EndWrite()
}

func (h greenMutedHost) Cancelled() bool {
	defer greenMute().end()
	return h.host.Cancelled()
}

func (h greenMutedHost) BeginCall(at GreenFrame, abort func(cause error)) GreenCall {
	defer greenMute().end()
	return greenMutedCall{h.host.BeginCall(at, abort)}
}

func (h greenMutedHost) WaitExempt(reading unsafe.Pointer, wait func() (interrupted bool)) error {
	defer greenMute().end()
	return h.host.WaitExempt(reading, wait)
}

func (h greenMutedHost) Watch(fd int, ready func(read, write, unusual bool)) (stop func()) {
	defer greenMute().end()
	return greenMutedFunc(h.host.Watch(fd, greenReadyFunc(ready).callMuted))
}

func (h greenMutedHost) ResumeIterator(held unsafe.Pointer) (base unsafe.Pointer) {
	defer greenMute().end()
	return h.host.ResumeIterator(held)
}

func (h greenMutedHost) SuspendIterator(base unsafe.Pointer) (held unsafe.Pointer) {
	defer greenMute().end()
	return h.host.SuspendIterator(base)
}

type greenMutedSim struct{ sim greenSim }

func (s greenMutedSim) Now() (wall, mono int64) {
	defer greenMute().end()
	return s.sim.Now()
}

func (s greenMutedSim) After(d int64, alarm interface{ Ring() }) (timer interface{ Stop() bool }) {
	defer greenMute().end()
	return greenMutedTimer{s.sim.After(d, greenMutedAlarm{alarm})}
}

func (s greenMutedSim) Polled() (pause int64) {
	defer greenMute().end()
	return s.sim.Polled()
}

func (s greenMutedSim) Point(kind int, object uintptr, stack []uintptr) (giveWay bool) {
	defer greenMute().end()
	return s.sim.Point(kind, object, stack)
}

func (s greenMutedSim) Rand(stream int) uint64 {
	defer greenMute().end()
	return s.sim.Rand(stream)
}

func (s greenMutedSim) NoteKey(typ any, key unsafe.Pointer) {
	defer greenMute().end()
	s.sim.NoteKey(typ, key)
}

func (s greenMutedSim) Order(typ any, keys unsafe.Pointer, n int) {
	defer greenMute().end()
	s.sim.Order(typ, keys, n)
}

func (s greenMutedSim) Site() any {
	defer greenMute().end()
	return s.sim.Site()
}

func (s greenMutedSim) MoveTo(site any) {
	defer greenMute().end()
	s.sim.MoveTo(site)
}

func (s greenMutedSim) Shared(key unsafe.Pointer) *any {
	defer greenMute().end()
	return s.sim.Shared(key)
}

func (s greenMutedSim) Local(key unsafe.Pointer) *any {
	defer greenMute().end()
	return s.sim.Local(key)
}

func (s greenMutedSim) AtEnd(left interface{ End() }) (forget func()) {
	defer greenMute().end()
	return greenMutedFunc(s.sim.AtEnd(left))
}

func (s greenMutedSim) Process() any {
	defer greenMute().end()
	return s.sim.Process()
}

func (s greenMutedSim) Locked(address unsafe.Pointer, lock interface{ Abandon() }) {
	defer greenMute().end()
	s.sim.Locked(address, lock)
}

func (s greenMutedSim) Unlocked(address unsafe.Pointer) {
	defer greenMute().end()
	s.sim.Unlocked(address)
}

func (s greenMutedSim) Panicked(value any) {
	defer greenMute().end()
	s.sim.Panicked(value)
}

func (s greenMutedSim) Exited(code int) {
	defer greenMute().end()
	s.sim.Exited(code)
}

func (s greenMutedSim) Refused() {
	defer greenMute().end()
	s.sim.Refused()
}

func (s greenMutedSim) Differs(how string) {
	defer greenMute().end()
	s.sim.Differs(how)
}

func (s greenMutedSim) TestFails() {
	defer greenMute().end()
	s.sim.TestFails()
}

func (s greenMutedSim) Cleanup(fn func()) {
	defer greenMute().end()
	s.sim.Cleanup(fn)
}

func (s greenMutedSim) TestContext() any {
	defer greenMute().end()
	return s.sim.TestContext()
}

func (s greenMutedSim) Syscall(trap uintptr, words *[6]uintptr, stack *[6]unsafe.Pointer) (result, errno uintptr) {
	defer greenMute().end()
	return s.sim.Syscall(trap, words, stack)
}

func (s greenMutedSim) Fault(address uintptr) string {
	defer greenMute().end()
	return s.sim.Fault(address)
}

func (s greenMutedSim) Watch(fd int, ready func(read, write, unusual bool)) (stop func()) {
	defer greenMute().end()
	return greenMutedFunc(s.sim.Watch(fd, greenReadyFunc(ready).callMuted))
}

func (s greenMutedSim) LookupHost(name string) ([]string, error) {
	defer greenMute().end()
	return s.sim.LookupHost(name)
}

type greenMutedCall struct{ call GreenCall }

func (c greenMutedCall) End(failed bool) error {
	defer greenMute().end()
	return c.call.End(failed)
}

type greenMutedTimer struct{ timer interface{ Stop() bool } }

func (t greenMutedTimer) Stop() bool {
	defer greenMute().end()
	return t.timer.Stop()
}

// greenMutedFunc returns nil for nil. It uses a method value, since no closure of the runtime's may escape.
func greenMutedFunc(fn func()) func() {
	if fn == nil {
		return nil
	}
	return greenFunc(fn).callMuted
}

type greenFunc func()

func (f greenFunc) callMuted() {
	defer greenMute().end()
	f()
}

// The loop follows every greenlet, so what it calls in the standard library is muted too.

type greenMutedAlarm struct{ alarm interface{ Ring() } }

func (a greenMutedAlarm) Ring() {
	defer greenMute().end()
	a.alarm.Ring()
}

type greenReadyFunc func(read, write, unusual bool)

func (f greenReadyFunc) callMuted(read, write, unusual bool) {
	defer greenMute().end()
	f(read, write, unusual)
}
