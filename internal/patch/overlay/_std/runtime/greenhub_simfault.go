//go:build unix

package runtime

// greenFault makes a touch of a bad address the failure of its simulation, not of the process. As
// in Go, no recover can catch it unless the goroutine has asked for that with SetPanicOnFault.
func greenFault() {
	gp := getg()
	m := gp.green
	badAddress := (gp.sig == _SIGBUS || gp.sig == _SIGSEGV) && gp.sigcode1 >= minLegalPointer
	if !badAddress || m == nil || m.hub.sim == nil || !canpanic() {
		return
	}
	hidden := m.hidden // it is in a system call, whose buffer may be mapped
	if hidden == 0 && gp.paniconfault {
		return
	}
	text := m.hub.sim.Fault(gp.sigcode1)
	if text == "" && hidden == 0 {
		text = "unexpected fault address"
	}
	if text != "" {
		m.hidden = 0
		greenFatal(text)
		m.hidden = hidden
	}
}
