package greenlet

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/shrink"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	// mostFailures bounds the memory of a group that nobody joins.
	mostFailures = 64
	// failureHoldTime is how long a failure waits for a Join to return it.
	failureHoldTime = 250 * time.Millisecond
)

// Group is a set of greenlets, which drop out as they end. One member's failure
// leaves the others alone; for all or nothing, use [Scope].
//
// The zero value is an empty group, and must not be copied once used. Any
// goroutine may call its methods, and its members may belong to several hubs.
type Group struct {
	// Fixed before the group is shared.
	pool   *Pool       // the pool whose group this is, or nil
	failed func(error) // nil unless the group is a Scope's; called outside mu for each failure

	mu            native.Mutex
	members       list.List[*member] // in the order they came
	index         shrink.Map[*Greenlet, *member]
	hubs          map[*core.Hub]int // how many members and reservations each has
	reserved      int               // places that a pool has promised; they keep it from being empty
	joiners       wait.Queue[error] // each is given the failures
	failures      []*core.Task      // members that have failed since the last Join
	notKept       int               // failures beyond mostFailures
	kill          error             // what newcomers are killed with, until the group is empty
	scopeReturned bool              // its Scope has returned
	killedForGood bool              // kill applies even once the group is empty
}

type member struct {
	greenlet *Greenlet
	node     list.Node[*member]
	watch    *core.Watch
	private  bool // its outcome is someone else's to deliver
}

// Spawn is [Spawn], then [Group.Add].
func (gr *Group) Spawn(fn func() error) *Greenlet {
	t := newTask("Group.Spawn", fn)
	t.Start()
	gr.Add((*Greenlet)(t))
	return (*Greenlet)(t)
}

// Add makes g a member, unless it is one. If g has ended, only its failure is
// noted. Add never switches.
func (gr *Group) Add(g *Greenlet) {
	if g == nil {
		panic("greenlet: Group.Add needs a greenlet, not nil")
	}
	gr.admit(&member{greenlet: g}, false)
}

// admit adds m, in the place that the caller reserved if it did.
func (gr *Group) admit(m *member, reserved bool) {
	g := m.greenlet
	gr.mu.Lock()
	isNew, kill := gr.member(g) == nil, gr.kill
	if isNew {
		gr.index.Set(g, m)
		m.node.Value = m
		gr.members.PushBack(&m.node)
		gr.countHub(g.task().Hub(), 1)
		m.watch = g.task().OnEnd(func(*core.Task) { gr.noteEnd(m) })
	}
	if reserved {
		gr.unreserve()
	}
	gr.mu.Unlock()

	if isNew && m.watch == nil {
		gr.noteEnd(m)
	} else if kill != nil {
		g.KillCause(kill)
	}
}

// noteEnd takes note of m's outcome and drops it.
func (gr *Group) noteEnd(m *member) {
	t := m.greenlet.task()
	err := t.Failure()
	failed := err != nil && !m.private

	gr.mu.Lock()
	if gr.member(m.greenlet) != m { // Remove came first
		gr.mu.Unlock()
		return
	}
	switch {
	case !failed:
	case len(gr.failures) == mostFailures:
		gr.notKept++
	case gr.failed != nil && !gr.scopeReturned:
		gr.failures = append(gr.failures, t)
		t.Claim()
	default:
		gr.failures = append(gr.failures, t)
		gr.hold(t)
	}
	gr.drop(m)
	gr.mu.Unlock()

	if failed && gr.failed != nil {
		gr.failed(err)
	}
}

// hold keeps t's failure from the error handler for failureHoldTime, so that a Join can return it.
func (gr *Group) hold(t *core.Task) {
	h := t.Hub()
	release := t.Record().Hold()
	timer := h.NewTimer(nil, func() { h.Config().ErrorHandler.Overdue(release, gr.joined()) })
	timer.Reset(failureHoldTime)
	t.Record().OnSettle(func() { timer.Stop() })
}

func (gr *Group) joined() bool {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	return gr.joiners.Len() > 0
}

// Remove takes g out of the group and leaves it running. It reports whether g
// was a member.
func (gr *Group) Remove(g *Greenlet) bool {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	m := gr.member(g)
	if m != nil {
		m.watch.Stop()
		gr.drop(m)
	}
	return m != nil
}

// Len returns the number of members.
func (gr *Group) Len() int {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	return gr.index.Len()
}

// Members returns the members of the moment, oldest first.
func (gr *Group) Members() []*Greenlet {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	return gr.snapshot()
}

// Join parks until the group is empty, and returns the failures since the last
// Join, the members' own kills left out: a single one as it is, and several joined by
// [errors.Join]. If the caller is killed or timed out first, it returns that,
// joined with the failures so far, and leaves the members running.
//
// The group keeps the first 64 failures and counts the rest. A failure
// that it does not keep, or that no Join has returned within 250 ms, goes to
// the hub's error handler. A later Join still tells of it.
func (gr *Group) Join() error { return gr.join("Group.Join") }

func (gr *Group) join(reason string) error {
	caller := core.Current()
	gr.mu.Lock()
	defer gr.mu.Unlock()
	if gr.member((*Greenlet)(caller)) != nil {
		panic("greenlet: " + reason + " called by a member, which would wait for its own end; join from outside")
	}
	if gr.occupied() == 0 {
		return joinErrors(gr.takeFailures())
	}
	failures, cancellation := gr.joiners.Wait(&gr.mu, reason, gr.waitKind(), nil)
	if cancellation != nil {
		return joinErrors(append(gr.takeFailures(), cancellation))
	}
	if gr.failed != nil {
		gr.forgetFailures() // settle could not tell this caller from the scope's own wait
	}
	return failures
}

// Kill kills every member, oldest first, and the caller too if it is one. Until
// the group is empty it kills newcomers as well, so no dying member can leave a
// successor; after that the group can be used again. Kill never switches: follow
// it with [Group.Join] to see the members end.
func (gr *Group) Kill() { gr.KillCause(nil) }

// KillCause is Kill with an error that matches cause as well as [ErrKilled].
func (gr *Group) KillCause(cause error) { gr.killAll(cause, false) }

func (gr *Group) killAll(cause error, forGood bool) {
	kill := fault.KillError(cause)
	gr.mu.Lock()
	gr.killedForGood = gr.killedForGood || forGood
	toKill := gr.markKilled(kill)
	if gr.pool != nil {
		toKill = append(gr.pool.noteKill(kill), toKill...)
	}
	gr.mu.Unlock()
	for _, g := range toKill {
		g.KillCause(kill)
	}
}

// The methods below need mu held.

// markKilled returns the members, for the caller to kill once it has let go of
// mu: one that has not started ends inside the kill.
func (gr *Group) markKilled(kill error) []*Greenlet {
	if gr.kill != nil {
		return nil // each was killed then, or as it came
	}
	if gr.killedForGood || gr.occupied() > 0 {
		gr.kill = kill
	}
	return gr.snapshot()
}

func (gr *Group) snapshot() []*Greenlet {
	gs := make([]*Greenlet, 0, gr.index.Len())
	for m := range gr.members.All() {
		gs = append(gs, m.greenlet)
	}
	return gs
}

func (gr *Group) member(g *Greenlet) *member {
	m, _ := gr.index.Get(g)
	return m
}

func (gr *Group) occupied() int { return gr.index.Len() + gr.reserved }

func (gr *Group) countHub(h *core.Hub, n int) {
	if gr.hubs == nil {
		gr.hubs = make(map[*core.Hub]int)
	}
	gr.hubs[h] += n
	if gr.hubs[h] == 0 {
		delete(gr.hubs, h)
	}
}

// reserve holds a place for a caller in h, who must admit or unreserve.
func (gr *Group) reserve(h *core.Hub) {
	gr.reserved++
	gr.countHub(h, 1)
}

func (gr *Group) unreserve() {
	gr.reserved--
	gr.countHub(core.CurrentHub(), -1)
	gr.settle()
}

func (gr *Group) drop(m *member) {
	gr.index.Delete(m.greenlet)
	gr.members.Remove(&m.node)
	gr.countHub(m.greenlet.task().Hub(), -1)
	gr.settle()
}

// settle wakes whoever waits for a free place or for an empty group.
func (gr *Group) settle() {
	if gr.occupied() == 0 && !gr.killedForGood {
		gr.kill = nil
	}
	if gr.pool != nil {
		gr.pool.handOver()
	}
	if gr.occupied() > 0 || gr.joiners.Len() == 0 {
		return
	}
	// If no joiner woke, they were all cancelled, and will take the failures themselves.
	woke := gr.joiners.ServeAll(joinErrors(gr.listFailures()))
	if woke && gr.failed == nil {
		gr.forgetFailures()
	}
}

func (gr *Group) listFailures() []error {
	var failures []error
	for _, t := range gr.failures {
		failures = append(failures, t.Err())
	}
	if gr.notKept > 0 {
		failures = append(failures, fmt.Errorf("greenlet: %d more members failed", gr.notKept))
	}
	return failures
}

func (gr *Group) forgetFailures() {
	for _, t := range gr.failures {
		_ = wait.TakeErr(t) // the caller has listed it
	}
	if gr.failed == nil { // a scope returns them, whoever has joined meanwhile
		gr.failures = nil
		gr.notKept = 0
	}
}

func (gr *Group) takeFailures() []error {
	defer gr.forgetFailures()
	return gr.listFailures()
}

// waitKind is Outside if a hub other than the caller's has a member.
func (gr *Group) waitKind() core.WaitKind {
	return waitKind(gr.hubs[core.CurrentHub()] < gr.occupied())
}

// joinErrors is [errors.Join], except that it leaves a single error as it is.
func joinErrors(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}
