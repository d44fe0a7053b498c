package sim

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// Host is a simulated machine. Main runs on one called "main". Whatever a
// greenlet starts, links and timers included, runs on that greenlet's host, except
// that the callbacks of Hub.Post and hub.Microtask run on "main".
//
// A Host serves one run, and only that run's greenlets may use it. Of its methods,
// only [Host.Do] switches.
type Host struct {
	machine *network.Host
	boot    func() error
	outages int // how many faults of Chaos hold it down
}

// on returns h's machine, having checked that it is the caller's to use.
func (h *Host) on(caller string) *network.Host {
	world := currentWorld(caller)
	ofThisRun := h != nil && h.machine != nil && h.machine.In(world)
	if !ofThisRun {
		panic("sim: " + caller + " was given a Host that is not of this run; call NewHost in main, for each run")
	}
	return h.machine
}

// NewHost adds a host that others can dial by name, and starts boot on it, unless
// that is nil. It panics if the name is taken or is no host name.
func NewHost(name string, boot func() error) *Host {
	world := currentWorld("NewHost")
	if !isHostName(name) {
		panic(fmt.Sprintf("sim: NewHost(%q): give a name that can be dialled, such as \"db1\"", name))
	}
	for _, other := range world.Hosts() {
		if strings.EqualFold(other.Name, name) {
			panic(fmt.Sprintf("sim: NewHost(%q): there is such a host already; choose another name", name))
		}
	}
	h := hostOf(world.AddHost(name))
	h.boot = boot
	h.start()
	return h
}

// isHostName reports whether a dial would look name up among the run's hosts.
func isHostName(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil {
		return false
	}
	wellFormed := name != "" && !strings.ContainsAny(name, ": []")
	return wellFormed && !strings.EqualFold(name, "localhost")
}

// CurrentHost returns the host that the caller runs on.
func CurrentHost() *Host { return hostOf(currentWorld("CurrentHost").CurrentHost()) }

func hostOf(machine *network.Host) *Host {
	if machine.Owner == nil {
		machine.Owner = &Host{machine: machine}
	}
	return machine.Owner.(*Host)
}

// Name returns the name that h is dialled by.
func (h *Host) Name() string { return h.machine.Name }

// Addr returns h's IPv4 address.
func (h *Host) Addr() netip.Addr { return h.machine.Addr }

// Up reports whether h has not crashed or been killed, or has restarted since.
func (h *Host) Up() bool { return muted(h.machine.Up) }

// Spawn starts fn as a greenlet on h, with none of the caller's inherited values.
// If h is down, the greenlet is born killed.
func (h *Host) Spawn(fn func() error) *greenlet.Greenlet {
	site := h.on("Host.Spawn").Site()
	g := greenlet.Spawn(fn)
	(*core.Task)(g).Place(site)
	if !h.Up() {
		g.Kill()
	}
	return g
}

func (h *Host) start() {
	if h.boot != nil {
		h.Spawn(h.boot).SetName(h.Name())
	}
}

// Crash cuts h's power. It stops h's greenlets where they stand, and drops its links, timers and sockets.
// None of its code runs again, defers included; in an unpatched build its greenlets
// unwind once every other has ended, so as not to leak. The seed says how much of what
// h had sent still arrives, and how much of what it had not synced is still on its disk.
// Peers hear nothing until a restarted h resets them, or they give up as in a [Partition].
//
// Crash does nothing if h has no power, panics for main's host, and does not return to a caller on h.
func (h *Host) Crash() {
	if machine := h.mortal("Host.Crash"); machine.Powered() {
		machine.Crash()
	}
	network.ScheduleOf(core.Current()).StopIfHalted()
}

// Kill ends h's process, as SIGKILL does, and leaves its machine running. Its code stops as in a
// [Host.Crash]. But its sockets are closed, so peers hear at once, and dials are refused. All that it
// wrote to files can be read after a restart, though what was not synced can still be lost in a later crash.
//
// Kill does nothing if h is down, panics for main's host, and does not return to a caller on h.
func (h *Host) Kill() {
	if machine := h.mortal("Host.Kill"); machine.Up() {
		machine.Kill()
	}
	network.ScheduleOf(core.Current()).StopIfHalted()
}

// mortal is on, for a method that ends h's life.
func (h *Host) mortal(caller string) *network.Host {
	machine := h.on(caller)
	if machine.Name == network.MainHost {
		panic("sim: the host \"main\" cannot crash or be killed; run what should on a NewHost")
	}
	return machine
}

// Restart crashes h if it is up, and then runs its boot function again. Variables
// outside that function survive.
func (h *Host) Restart() {
	machine := h.mortal("Host.Restart")
	if machine.Up() {
		machine.Crash()
	}
	machine.Restart()
	h.start()
	network.ScheduleOf(core.Current()).StopIfHalted()
}
