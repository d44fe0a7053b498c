package greenlet

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/sched"
)

// ErrPoolClosed is the error of a call that needs a slot of a closed [Pool].
var ErrPoolClosed = errors.New("greenlet: the pool is closed")

// Pool is a [Group] with a fixed number of slots. A member holds one until it
// ends, however it ends, and the slot then goes straight to the caller that has
// waited longest. Any goroutine may call its methods, but only those in a hub
// can spawn.
//
// A member that waits for a slot of its own pool keeps its slot meanwhile, so
// members that all do so are deadlocked: give nested work a pool of its own.
type Pool struct {
	size  int
	group Group

	// Guarded by group.mu. Spawners wait only while every slot is taken.
	spawners waitQueue
	watchers waitQueue            // in WaitAvailable
	feeders  list.List[*Greenlet] // of the maps under way, which a kill must stop
	closed   bool
}

// NewPool returns a pool with size slots. It panics unless size is positive.
func NewPool(size int) *Pool {
	if size <= 0 {
		panic(fmt.Sprintf("greenlet: NewPool needs a positive size, not %d; for no limit use a Group", size))
	}
	p := &Pool{size: size}
	p.group.vacated = p.handOver
	return p
}

func (p *Pool) checkMade() {
	if p == nil || p.size == 0 {
		panic("greenlet: a nil or zero Pool has no slots; make one with NewPool")
	}
}

// Spawn is [Spawn] in a slot of the pool, and parks while there is none. It
// fails, and fn never runs, if the caller is killed or timed out while it would
// wait, with [ErrKilled] if the pool is killed, and with [ErrPoolClosed].
func (p *Pool) Spawn(fn func() error) (*Greenlet, error) {
	return p.spawn(newTask("Pool.Spawn", fn), false)
}

func (p *Pool) spawn(t *sched.Task, private bool) (*Greenlet, error) {
	if err := p.acquire("Pool.Spawn"); err != nil {
		return nil, err
	}
	return p.start(t, private), nil
}

// start runs t in the slot that the caller has reserved.
func (p *Pool) start(t *sched.Task, private bool) *Greenlet {
	t.Start()
	p.group.admit(&member{greenlet: (*Greenlet)(t), private: private}, true)
	return (*Greenlet)(t)
}

// TrySpawn is [Pool.Spawn] that never switches. It reports false, and fn never
// runs, if [Pool.Available] is zero.
func (p *Pool) TrySpawn(fn func() error) (*Greenlet, bool) {
	p.checkMade()
	t := newTask("Pool.TrySpawn", fn)
	p.group.mu.Lock()
	ok := p.available() > 0
	if ok {
		p.group.reserve(t.Hub())
	}
	p.group.mu.Unlock()
	if !ok {
		return nil, false
	}
	return p.start(t, false), true
}

// Add makes g a member, unless it is one. It parks and fails as [Pool.Spawn]
// does, and g runs on regardless.
func (p *Pool) Add(g *Greenlet) error {
	if g == nil {
		panic("greenlet: Pool.Add needs a greenlet, not nil")
	}
	p.group.mu.Lock()
	known := p.group.member(g) != nil
	p.group.mu.Unlock()
	if known {
		return nil
	}
	if err := p.acquire("Pool.Add"); err != nil {
		return err
	}
	p.group.admit(&member{greenlet: g}, true)
	return nil
}

// acquire reserves a slot for the caller.
func (p *Pool) acquire(reason string) error {
	p.checkMade()
	p.group.mu.Lock()
	refusal, cancellation := p.awaitSlot(reason)
	p.group.mu.Unlock()
	return refuse(refusal, cancellation)
}

// WaitAvailable parks until a slot is free and no spawner wants it. It takes no
// slot, but unless another hub shares the pool, one is there until the caller
// next switches. It fails as [Pool.Spawn] does.
func (p *Pool) WaitAvailable() error {
	p.checkMade()
	var cancellation error
	p.group.mu.Lock()
	refusal := p.refusal()
	for again := false; refusal == nil && cancellation == nil && p.available() == 0; again = true {
		if refusal, cancellation = p.watchers.wait(&p.group.mu, "Pool.WaitAvailable", p.group.spansHubs(), again); refusal == nil {
			refusal = p.refusal()
		}
	}
	if p.available() > 0 {
		p.watchers.wakeFirst(nil) // in case the caller leaves the slot free
	}
	p.group.mu.Unlock()
	return refuse(refusal, cancellation)
}

// refuse returns the error of a wait for a slot. A refusal yields first, or a
// retry loop would keep the killed members from ever ending.
func refuse(refusal, cancellation error) error {
	if cancellation != nil {
		return cancellation
	}
	if refusal != nil {
		sched.Current().Pace()
	}
	return refusal
}

// Remove takes g out of the pool, which frees its slot, and leaves it running.
// It reports whether g was a member.
func (p *Pool) Remove(g *Greenlet) bool { return p.group.Remove(g) }

// Size returns the number of slots.
func (p *Pool) Size() int { return p.size }

// Len returns the number of members.
func (p *Pool) Len() int { return p.group.Len() }

// Members returns the members of the moment, oldest first.
func (p *Pool) Members() []*Greenlet { return p.group.Members() }

// Available returns how many greenlets could be spawned without waiting: none
// while the pool is being killed, or once it is closed.
func (p *Pool) Available() int {
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	return p.available()
}

// Join is [Group.Join]. The pool is not empty while a spawner is parked.
func (p *Pool) Join() error { return p.group.join("Pool.Join") }

// Kill kills every member, stops the maps under way, and fails the callers that
// wait for a slot with [ErrKilled]. Nothing new starts until the members have
// ended; after that the pool can be used again, unless it is closed. Kill never
// switches: follow it with [Pool.Join] to see the members end.
func (p *Pool) Kill() { p.KillCause(nil) }

// KillCause is Kill with an error that matches cause as well as [ErrKilled].
func (p *Pool) KillCause(cause error) {
	kill := sched.KillError(cause)
	p.group.mu.Lock()
	var victims []*Greenlet
	for feeder := p.feeders.Front(); feeder != nil; feeder = p.feeders.Front() {
		p.feeders.Remove(feeder)
		victims = append(victims, feeder.Value)
	}
	victims = append(victims, p.group.markKilled(kill)...)
	p.turnAway(kill)
	p.group.mu.Unlock()
	for _, g := range victims {
		g.KillCause(kill)
	}
}

// Close makes the calls that wait for a slot, and all later ones, fail with
// [ErrPoolClosed]. The members run on. It never switches, and may be repeated.
func (p *Pool) Close() {
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	p.closed = true
	p.turnAway(ErrPoolClosed)
}

// The methods below need group.mu held.

func (p *Pool) refusal() error {
	if p.closed {
		return ErrPoolClosed
	}
	return p.group.kill
}

func (p *Pool) available() int {
	if p.refusal() != nil {
		return 0
	}
	return p.size - p.group.occupied()
}

func (p *Pool) awaitSlot(reason string) (refusal, cancellation error) {
	if refusal = p.refusal(); refusal != nil {
		return refusal, nil
	}
	if p.available() > 0 {
		p.group.reserve(sched.CurrentHub())
		return nil, nil
	}
	if refusal, cancellation = p.group.wait(&p.spawners, reason); refusal != nil || cancellation != nil {
		return refusal, cancellation
	}
	// The reservation has kept in force any kill that came since the hand-over.
	if refusal = p.refusal(); refusal != nil {
		p.group.unreserve()
	}
	return refusal, nil
}

func (p *Pool) handOver() {
	if p.available() == 0 {
		return
	}
	if next := p.spawners.wakeFirst(nil); next != nil {
		p.group.reserve(next.hub)
	} else {
		p.watchers.wakeFirst(nil)
	}
}

func (p *Pool) turnAway(refusal error) {
	p.spawners.wakeAll(refusal)
	p.watchers.wakeAll(refusal)
}
