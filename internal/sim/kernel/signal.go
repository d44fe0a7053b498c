//go:build linux && (amd64 || arm64)

package kernel

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

const lastSignal = 64

// signalSet has a bit for each signal from 1 to lastSignal.
type signalSet uint64

const everySignal = ^signalSet(0)

// What a Go program on Linux does with a signal that it has not asked for. The rest have no effect.
var (
	uncatchable = setOf(unix.SIGKILL, unix.SIGSTOP)
	stopping    = setOf(unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	fatal       = setOf(unix.SIGKILL, unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP,
		unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSTKFLT, unix.SIGSYS)
)

// setOf leaves out what is no signal of Linux's.
func setOf(list ...os.Signal) (set signalSet) {
	for _, signal := range list {
		if number, ok := signal.(syscall.Signal); ok && number >= 1 && number <= lastSignal {
			set |= 1 << (number - 1)
		}
	}
	return set
}

// chosen is setOf for the arguments of package os/signal, where none means all.
func chosen(list []os.Signal) signalSet {
	if len(list) == 0 {
		return everySignal
	}
	return setOf(list...)
}

// signals is what one life does with signals. Its exported methods stand in for the functions of os/signal.
type signals struct {
	handlers []handler // oldest first
	ignored  signalSet
}

type handler struct {
	channel chan<- os.Signal
	wants   signalSet
}

func (s *signals) Notify(c chan<- os.Signal, list []os.Signal) {
	i := slices.IndexFunc(s.handlers, func(h handler) bool { return h.channel == c })
	if i < 0 {
		i = len(s.handlers)
		s.handlers = append(s.handlers, handler{channel: c})
	}
	s.handlers[i].wants |= chosen(list)
	s.ignored &^= chosen(list)
}

func (s *signals) Stop(c chan<- os.Signal) {
	s.handlers = slices.DeleteFunc(s.handlers, func(h handler) bool { return h.channel == c })
}

// Reset leaves an ignored signal ignored, as Go's does.
func (s *signals) Reset(list []os.Signal) {
	for i := range s.handlers {
		s.handlers[i].wants &^= chosen(list)
	}
	s.handlers = slices.DeleteFunc(s.handlers, func(h handler) bool { return h.wants == 0 })
}

func (s *signals) Ignore(list []os.Signal) {
	s.Reset(list)
	s.ignored |= chosen(list)
}

func (s *signals) Ignored(signal os.Signal) bool { return s.ignored&setOf(signal) != 0 }

// catch hands signal to the channels that want it and have room. It reports whether that, or
// being ignored, takes the place of the signal's default action.
func (s *signals) catch(signal os.Signal) bool {
	bit := setOf(signal) &^ uncatchable
	caught := s.ignored&bit != 0
	for _, h := range s.handlers {
		if h.wants&bit == 0 {
			continue
		}
		caught = true
		select {
		case h.channel <- signal:
		default:
		}
	}
	return caught
}

// Signal sends signal to the process of host, which is up. It fails for what is no signal, and for one that
// would stop the process. A caller that runs on host must call Schedule.StopIfHalted next.
func (k *Kernel) Signal(host *network.Host, signal os.Signal) error {
	bit := setOf(signal)
	if bit == 0 {
		return fmt.Errorf("%v is no signal of Linux's: %w", signal, unix.EINVAL)
	}
	name := signalName(signal.(syscall.Signal))
	host.NoteFault("receive " + name)
	switch {
	case k.lifeAt(host.Site()).catch(signal):
	case bit&stopping != 0:
		return fmt.Errorf("%s would stop the process, which is %w", name, errNotSimulated)
	case bit&fatal == 0:
	case host.Name == network.MainHost:
		k.Run.Fail(fmt.Errorf("sim: %s has killed the host %q, which cannot die; catch it with os/signal, or run what it should kill on a NewHost", name, host.Name))
	default:
		host.Kill()
	}
	return nil
}

func signalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return signal.String()
}

// kill answers the system call. A process can reach only itself, alone or as its group.
func (k *Kernel) kill(pid int, signal syscall.Signal) error {
	switch pid {
	case ownPID, -ownPID, 0:
	case parentPID:
		return errNotSimulated
	default:
		return unix.ESRCH
	}
	if signal == 0 {
		return nil
	}
	err := k.Signal(k.world.CurrentHost(), signal)
	network.ScheduleOf(core.Current()).StopIfHalted()
	return err
}
