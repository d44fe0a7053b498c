//go:build linux && !basepatch

package patched

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
)

func TestAHostShutsDownOnASignalAndRestarts(t *testing.T) {
	needPatch(t)
	story := func() error {
		var steps []string
		h := booted("h", func() {
			ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
			defer stop()
			steps = append(steps, "boot")
			<-ctx.Done()
			time.Sleep(time.Second)
			steps = append(steps, "drained")
			os.Exit(0)
		})
		bystander := booted("bystander", func() { signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM) })
		for range 2 {
			h.Signal(syscall.SIGTERM)
			equal(t, "up while it drains", h.Up(), true)
			time.Sleep(2 * time.Second)
			equal(t, "up once it has exited", h.Up(), false)
			h.Signal(syscall.SIGTERM)
			h.Restart()
			time.Sleep(time.Second)
		}
		equal(t, "steps", fmt.Sprint(steps), "[boot drained boot drained boot]")
		equal(t, "the bystander is up", bystander.Up(), true)
		return nil
	}
	check(sim.Search(story, sim.WithSeeds(3), sim.WithDoubleRun()))
}

func TestWhatASignalDoesToAHost(t *testing.T) {
	c := func() chan os.Signal { return make(chan os.Signal, 1) }
	for name, test := range map[string]struct {
		prepare  func()
		signal   syscall.Signal
		survives bool
	}{
		"by default":    {func() {}, syscall.SIGINT, false},
		"harmless":      {func() {}, syscall.SIGUSR1, true},
		"caught":        {func() { signal.Notify(c()) }, syscall.SIGHUP, true},
		"another":       {func() { signal.Notify(c(), syscall.SIGHUP) }, syscall.SIGTERM, false},
		"a full buffer": {func() { c := c(); c <- os.Interrupt; signal.Notify(c) }, syscall.SIGTERM, true},
		"uncatchable":   {func() { signal.Notify(c()) }, syscall.SIGKILL, false},
		"ignored":       {func() { signal.Ignore(syscall.SIGTERM) }, syscall.SIGTERM, true},
		"reset":         {func() { signal.Notify(c()); signal.Reset(syscall.SIGTERM) }, syscall.SIGTERM, false},
		"stopped":       {func() { c := c(); signal.Notify(c); signal.Stop(c) }, syscall.SIGTERM, false},
	} {
		simulate(t, func() {
			h := booted("h", test.prepare)
			h.Signal(test.signal)
			equal(t, name, h.Up(), test.survives)
			survived := false
			booted("self", func() {
				test.prepare()
				check(syscall.Kill(os.Getpid(), test.signal))
				survived = true
			})
			equal(t, name+", from itself", survived, test.survives)
		})
	}
	equal(t, "the real process ignores SIGTERM", signal.Ignored(syscall.SIGTERM), false)
}

func TestAProcessSignalsItselfAsOnLinux(t *testing.T) {
	body := func() {
		c := make(chan os.Signal, 1)
		signal.Notify(c, syscall.SIGUSR2)
		defer signal.Stop(c)
		self := must(os.FindProcess(os.Getpid()))
		check(self.Signal(syscall.Signal(0)))
		check(self.Signal(syscall.SIGUSR2))
		equal[os.Signal](t, "signal", <-c, syscall.SIGUSR2)
		matches(t, syscall.Kill(os.Getpid(), 65), syscall.EINVAL)
	}
	body()
	simulate(t, body)
}

func TestHowAProcessEnds(t *testing.T) {
	for name, exit := range map[string]func(int){"os": os.Exit, "syscall": syscall.Exit, "x/sys": unix.Exit} {
		simulate(t, func() { equal(t, name, booted("h", func() { exit(0); panic("it returned") }).Up(), false) })
		contains(t, failure(t, func() { booted("h", func() { exit(3) }) }), "os.Exit(3) was called on h")
		contains(t, failure(t, func() { exit(0) }), "os.Exit(0) was called on main")
	}
	contains(t, failure(t, func() { sim.CurrentHost().Signal(os.Interrupt) }), `SIGINT has killed the host "main"`)
	contains(t, failure(t, func() { sim.NewHost("h", nil).Signal(syscall.SIGSTOP) }), "SIGSTOP would stop the process")
	contains(t, failure(t, func() { sim.NewHost("h", nil).Signal(nil) }), "is no signal")
}

func TestAWaitForASignalIsNoLeakAndHidesNoDeadlock(t *testing.T) {
	needPatch(t)
	await := func() {
		c := make(chan os.Signal, 1)
		signal.Notify(c, syscall.SIGTERM)
		<-c
	}
	matches(t, sim.Run(1, func() error { go await(); return nil }, sim.WithPreemption()), nil)
	matches(t, sim.Run(1, func() error { await(); return nil }), hub.ErrDeadlock)
}
