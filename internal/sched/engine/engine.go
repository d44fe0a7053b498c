// Package engine puts a hub together: it gives the core a baton, a world and an observer.
package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/patch"
	"github.com/greenhub/greenhub/internal/sched/baton"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/sched/world"
)

// Config is what package hub's options set.
type Config struct {
	Core    core.Config
	World   world.Config
	Inspect inspect.Config

	Coroutines bool
	Clock      world.Clock                                // nil for real time
	Simulate   func(*core.Hub, *world.Virtual) core.World // if set, wraps the world of Clock
	Invalid    error                                      // what was wrong with the options
}

// DefaultConfig returns the settings of a hub with no options.
func DefaultConfig() Config {
	return Config{
		Core:    core.Config{Grace: 5 * time.Second, DeadlockWarning: 3 * time.Second, MicrotaskBudget: 1024},
		World:   world.Config{OffloadLimit: 128},
		Inspect: inspect.Config{StallThreshold: 100 * time.Millisecond},
	}
}

// Reject records a bad option, for Run to return.
func (c *Config) Reject(format string, args ...any) {
	c.Invalid = errors.Join(c.Invalid, fmt.Errorf(format, args...))
}

// Engine returns c, even from a type that embeds it.
func (c *Config) Engine() *Config { return c }

// settings is the argument of a hub.Option, which has no name outside package hub.
type settings[S any] interface {
	*S
	Engine() *Config
}

// Option makes a hub.Option.
func Option[O ~func(*S), S any, P settings[S]](set func(*Config)) O {
	return func(s *S) { set(P(s).Engine()) }
}

// Configure returns the settings of a hub with the given hub.Options.
func Configure[O ~func(*S), S any, P settings[S]](options []O) Config {
	return Apply[O, S, P](DefaultConfig(), options)
}

// Apply returns base as the given hub.Options change it.
func Apply[O ~func(*S), S any, P settings[S]](base Config, options []O) Config {
	s := new(S)
	config := P(s).Engine()
	*config = base
	for _, apply := range options {
		if apply == nil {
			config.Reject("hub: a nil Option was given; leave it out")
		} else {
			apply(s)
		}
	}
	return *config
}

// Run runs main as the first greenlet of a new hub.
func Run(main func() error, config Config) error {
	if main == nil {
		config.Reject("hub: Run needs a main function, not nil")
	}
	h, _, err := assemble(config)
	if err != nil {
		return err
	}
	defer inspect.Of(h).Close()
	err = h.Run(main)
	if errors.Is(err, fault.ErrShutdownTimeout) {
		wait.FreeAbandonedTurns()
	}
	return err
}

// assemble returns a hub that has yet to be started, and its baton.
func assemble(config Config) (*core.Hub, core.Baton, error) {
	if outer := core.CurrentHub(); outer != nil {
		if simulation, ok := outer.World().(interface{ Refuse() }); ok {
			simulation.Refuse()
		}
		return nil, nil, fault.ErrNested
	}
	if err := errors.Join(config.Invalid, native.CheckID()); err != nil {
		return nil, nil, err
	}
	h := new(core.Hub)
	var b core.Baton
	switch {
	case native.Patch != nil:
		b = patch.NewBaton(h)
	case config.Coroutines:
		b = baton.NewCoroutine(h)
	default:
		b = baton.NewChannel(h)
		config.World.HandsOff = true
	}
	w, err := newWorld(h, config)
	if err != nil {
		b.Close()
		return nil, nil, fmt.Errorf("hub: %w", err)
	}
	if virtual, ok := w.(*world.Virtual); ok && native.Patch != nil {
		b.(*patch.Baton).WatchTimers(virtual)
	}
	inspector := inspect.New(h, config.Inspect)
	config.Core.Log = inspector.LogError
	if config.Core.ErrorHandler == nil {
		config.Core.ErrorHandler = fault.HandlerFunc(inspector.LogError)
	}
	h.Init(config.Core, b, w, inspector)
	inspector.Start() // before main can count or use up descriptors
	return h, b, nil
}

func newWorld(h *core.Hub, config Config) (core.World, error) {
	if config.Clock == nil {
		return world.NewMachine(h, config.World)
	}
	virtual, err := world.NewVirtual(h, config.World, config.Clock)
	if err != nil || config.Simulate == nil {
		return virtual, err
	}
	return config.Simulate(h, virtual), nil
}
