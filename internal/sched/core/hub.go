package core

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/base/timerheap"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Config is the rules of a hub. Package hub documents most of them.
type Config struct {
	Grace           time.Duration
	StrictDeadlock  bool
	DeadlockWarning time.Duration // how long a deadlock lasts before it is reported
	MicrotaskBudget int           // zero for no limit
	MicrotaskHook   func(pending int)
	ErrorHandler    fault.Handler
	Log             func(error) // for what ErrorHandler cannot be given; any goroutine calls it
	StopOnGoexit    bool        // t.Fatal in any greenlet ends the hub
	Sealed          bool        // nothing outside the hub may wake a greenlet, whatever it waits in
}

// Hub is one event loop and its greenlets. The zero value needs Init.
type Hub struct {
	config   Config
	baton    Baton
	world    World
	observer Observer
	epoch    time.Time // the hub's instants are offsets from this
	main     *Task     // nil in a hub that never ends

	holder atomic.Int64 // the id of the goroutine that has the baton
	asked  atomic.Bool  // Observer.Asked is to be called before the next job

	// Owned by the baton's holder.
	running        *Task
	callbacks      Task // stands for callbacks, microtasks and hooks
	ready          ring.Queue[Job]
	leftInPass     int    // how many jobs of ready run before the next turn
	switches       uint64 // how many greenlets have been taken off ready
	io             ioStreaks
	lastClockRead  time.Duration // the time when the clock was last read
	inErrorHandler bool          // the latest callback is the error handler
	microtasks     ring.Budgeted[func()]
	idle           idleState

	// Any goroutine may use these.
	timers timerheap.Heap
	inbox  inbox
	ledger fault.Ledger
	ended  atomic.Uint64 // how many greenlets have ended

	// Guarded by mu.
	mu       native.Mutex
	tasks    list.List[*Task] // the living greenlets, in spawn order, except for the adopted
	adopted  list.List[*Task] // a shutdown neither kills these nor waits for them
	living   int              // the length of both lists together
	lastID   uint64
	shutdown shutdown
}

// Init gives h its rules and fills its seams, none of which may use h until then.
func (h *Hub) Init(config Config, baton Baton, world World, observer Observer) {
	h.config = config
	h.baton = baton
	h.world = world
	h.observer = observer
	h.epoch = world.Now()
	h.ledger.Queue = h.queueReport
	h.ledger.Log = config.Log
	h.callbacks.hub = h
	h.callbacks.kind = callback
	h.shutdown.begun = make(chan struct{})
	h.shutdown.done = make(chan struct{})
	h.shutdown.stragglers = sync.OnceValue(observer.Describe)
}

// Start starts the loop, for a hub with no main greenlet.
func (h *Hub) Start() {
	hubs.add(h)
	native.Daemon(h.drive)
}

// Run starts the loop with main as its first greenlet, and waits for the hub to end.
func (h *Hub) Run(main func() error) error {
	h.main = h.NewTask(main)
	h.main.SetName("main")
	h.main.SuppressReport() // its error is Run's result
	h.main.Start()
	h.Start()
	return h.supervise()
}

// Config returns h's rules. Any goroutine may call it, and the two below.
func (h *Hub) Config() *Config { return &h.config }

// World returns h's world.
func (h *Hub) World() World { return h.world }

// Observer returns h's observer.
func (h *Hub) Observer() Observer { return h.observer }
