package sim

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/internal/transport/memory"
)

// Host is a simulated machine. Main runs on one called "main". Whatever a
// greenlet starts, links and timers included, runs on that greenlet's host.
//
// A Host serves one run, and only that run's greenlets may use it. None of its
// methods switches.
type Host struct {
	machine *memory.Host
	boot    func() error
}

// NewHost adds a host that others can dial by name, and starts boot on it, unless
// that is nil. It panics if the name is taken or is no host name.
func NewHost(name string, boot func() error) *Host {
	world := currentWorld("NewHost")
	_, notAddress := netip.ParseAddr(name)
	if name == "" || notAddress == nil || strings.ContainsAny(name, ": []") || strings.EqualFold(name, "localhost") {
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

// CurrentHost returns the host that the caller runs on.
func CurrentHost() *Host { return hostOf(currentWorld("CurrentHost").CurrentHost()) }

func hostOf(machine *memory.Host) *Host {
	if machine.Owner == nil {
		machine.Owner = &Host{machine: machine}
	}
	return machine.Owner.(*Host)
}

// Name returns the name that h is dialled by.
func (h *Host) Name() string { return h.machine.Name }

// Addr returns h's IPv4 address.
func (h *Host) Addr() netip.Addr { return h.machine.Addr }

// Spawn starts fn as a greenlet on h. If h is down, the greenlet is born killed.
func (h *Host) Spawn(fn func() error) *greenlet.Greenlet {
	current("Host.Spawn")
	g := greenlet.Spawn(fn)
	(*sched.Task)(g).Place(h.machine.Site())
	if !h.machine.Up() {
		g.Kill()
	}
	return g
}

func (h *Host) start() {
	if h.boot != nil {
		h.Spawn(h.boot).SetName(h.Name())
	}
}

// Crash kills h's greenlets and drops its timers and sockets. Their defers run,
// but can send nothing. Peers hear nothing until they send to a restarted h,
// which resets them. It does nothing if h is down, and panics for main's host.
func (h *Host) Crash() {
	if h.machine == currentWorld("Host.Crash").Hosts()[0] {
		panic("sim: the host \"main\" cannot crash; run what should crash on a NewHost")
	}
	if h.machine.Up() {
		h.machine.Crash()
	}
}

// Restart crashes h if it is up, and then runs its boot function again. Variables
// outside that function survive, as a disk would.
func (h *Host) Restart() {
	h.Crash()
	h.machine.Restart()
	h.start()
}
