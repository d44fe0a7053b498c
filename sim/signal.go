package sim

import (
	"os"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// Signal sends sig to h's process, where package os/signal delivers it. One that the process neither
// catches nor ignores does what it would to a Go program on Linux. SIGTERM, SIGINT, SIGHUP, SIGQUIT,
// SIGKILL and the signals of a fault kill the process, but not the machine; on main's host they fail
// the run. Others have no effect. A process that has shut down ends itself with os.Exit(0).
//
// Signal does nothing if h is down, and does not return to a caller that it kills. It panics if sig
// would stop the process, as SIGSTOP does. It needs a patched build.
func (h *Host) Signal(sig os.Signal) {
	machine := h.patched("Host.Signal")
	if !machine.Up() {
		return
	}
	if err := current("Host.Signal").sealed.Signal(machine, sig); err != nil {
		panic("sim: Host.Signal: " + err.Error())
	}
	network.ScheduleOf(core.Current()).StopIfHalted()
}
