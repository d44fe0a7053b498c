package sched

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/errlog"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/reactor"
	"github.com/greenhub/greenhub/internal/ring"
	"github.com/greenhub/greenhub/poller"
)

// Hub is one event loop and its greenlets.
type Hub struct {
	config  Config
	baton   baton
	patched *runtimeBaton // baton again, in a patched build
	epoch   time.Time     // the hub's instants are offsets from this
	main    *Task

	holder atomic.Int64 // id of the goroutine that has the baton

	// Owned by the baton's holder.
	running    *Task
	callbacks  Task // stands for callbacks, microtasks and hooks
	ready      ring.Queue[job]
	switches   uint64        // greenlets taken off ready
	seenAt     time.Duration // the clock at the last poll or probe
	pass       int           // how many of ready run before the next turn
	polledAt   time.Duration // when the last poll ended
	passes     int           // since then; counted only on a virtual clock
	handling   error         // what the error handler is being called with
	micro      microtasks
	idle       idleState
	offloads   offloadSlots
	watched    watchedScopes // only on a virtual clock
	shields    int           // open in its greenlets
	goroutines uint64        // that the baton has made

	probe  probe
	gauges gauges
	log    errlog.Log
	labels hubLabels
	timers timerHeap
	holds  atomic.Int64
	ended  atomic.Uint64 // how many greenlets have
	inbox  inbox
	ledger ledger

	mu      native.Mutex
	reactor atomic.Pointer[reactor.Reactor] // nil until needed, on a virtual clock
	tasks   list.List[*Task]                // the living, in spawn order
	lastID  uint64
	living  int   // in tasks, or made by go statements
	wave    int   // of the shutdown; zero before it
	doomed  int   // living tasks of that wave
	spared  bool  // the shutdown may have yet to kill some task
	failure error // why the hub stopped before main returned
	late    error // the first failure during the shutdown

	closing   atomic.Bool   // shutdown has begun; set under mu
	abandoned atomic.Bool   // shutdown has given up; nothing runs again
	stopping  chan struct{} // closed with closing
	stopped   chan struct{} // closed when Run may return
	finished  bool          // stopped is closed; owned by the baton's holder

	stragglers func() string // describes who was left alive; the first answer stands
}

// Run runs main as the first greenlet of a new hub.
func Run(main func() error, config Config) error {
	if InHub() {
		return ErrNested
	}
	if main == nil {
		config.Reject("hub: Run needs a main function, not nil")
	}
	if err := errors.Join(config.Invalid, checkGoid()); err != nil {
		return err
	}
	h, err := newHub(config)
	if err != nil {
		return err
	}
	h.main = h.NewTask(main)
	h.main.SetName("main")
	h.main.Dismiss() // its error is Run's result
	h.main.Start()
	m := newMonitor(h) // before main can count or use up descriptors
	h.register()
	native.Go(h.drive)
	return h.supervise(m)
}

func newHub(config Config) (*Hub, error) {
	h := &Hub{config: config, stopping: make(chan struct{}), stopped: make(chan struct{})}
	h.epoch, h.labels = h.Now(), newHubLabels()
	if config.ErrorHandler == nil {
		h.config.ErrorHandler = h.logError
	}
	h.stragglers = sync.OnceValue(h.describeTasks)
	h.inbox.bell = make(chan struct{}, 1)
	h.probe.stirred = make(chan struct{}, 1)
	h.callbacks.hub, h.callbacks.kind, h.callbacks.scope = h, callback, &h.callbacks.root
	// Real time needs the poller for its fine timers. A hub on virtual time
	// often has no sockets, and starts much faster without one.
	needed := config.Clock == nil && len(poller.Backends()) > 0
	if config.Backend != poller.None && (needed || config.Backend != poller.Default) {
		if _, err := h.openReactor(); err != nil {
			return nil, fmt.Errorf("hub: %w", err)
		}
	}
	switch {
	case native.Patch != nil:
		h.patched = newRuntimeBaton(h)
		h.baton = h.patched
	case config.Coroutines:
		h.baton = &coroutineBaton{hub: h}
	default:
		h.baton = &channelBaton{hub: h, toLoop: make(chan job, 1)}
	}
	return h, nil
}

func (h *Hub) openReactor() (*reactor.Reactor, error) {
	r, err := reactor.Open(h.config.Backend)
	if err == nil {
		h.reactor.Store(r)
	}
	return r, err
}

// Reactor returns the reactor of the caller's hub; nil for a plain goroutine.
func (t *Task) Reactor() (*reactor.Reactor, error) {
	h := t.Hub()
	if h == nil {
		return nil, nil
	}
	if r := h.reactor.Load(); r != nil {
		return r, nil
	}
	return h.openReactor()
}

// Backend returns the back end that t's hub was given, or that of plain goroutines.
func (t *Task) Backend() poller.Backend {
	if h := t.Hub(); h != nil {
		return h.config.Backend
	}
	return reactor.SharedBackend()
}

// Network returns the simulated network of t's hub, or nil for the kernel's.
func (t *Task) Network() any {
	if h := t.Hub(); h != nil {
		return h.config.Network
	}
	return nil
}
