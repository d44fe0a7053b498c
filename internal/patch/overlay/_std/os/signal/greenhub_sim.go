package signal

import (
	"os"
	"runtime"
)

// greenSignals is what a simulated process does with signals.
type greenSignals interface {
	Notify(c chan<- os.Signal, signals []os.Signal)
	Stop(c chan<- os.Signal)
	Ignore(signals []os.Signal)
	Reset(signals []os.Signal)
	Ignored(signal os.Signal) bool
}

// greenSimulated calls use, and reports true, only if the caller is in a simulation.
func greenSimulated(use func(greenSignals)) bool {
	if !runtime.GreenSimulating() {
		return false
	}
	runtime.GreenOnProcess(func(process any) { use(process.(greenSignals)) })
	return true
}
