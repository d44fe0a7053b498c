package greenlet

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// ErrPoolClosed is the error of a call that needs a slot of a closed [Pool].
var ErrPoolClosed = errors.New("greenlet: the pool is closed")

// Pool is a [Group] with a number of slots. A member holds one until it
// ends, however it ends, and the slot then goes straight to the caller that has
// waited longest. Any goroutine may call its methods, but only those in a hub
// can spawn.
//
// A member that waits for a slot of its own pool keeps its slot meanwhile, so
// members that all do so are deadlocked: give nested work a pool of its own.
type Pool struct {
	group Group

	// Guarded by group.mu. Spawners wait only while every slot is taken.
	size     int
	spawners wait.Queue[spawner]
	watchers wait.Queue[struct{}] // in WaitAvailable
	feeders  list.List[*Greenlet] // of the maps under way, which a kill must stop
	kills    int                  // how many there have been
	lastKill error
	closed   bool
}

// spawner is a caller that waits for a slot.
type spawner struct {
	hub     *core.Hub
	refusal error // why it gets none
}

// NewPool returns a pool with size slots. It panics unless size is positive.
func NewPool(size int) *Pool {
	checkSize(size)
	p := &Pool{size: size}
	p.group.pool = p
	return p
}

func checkSize(size int) {
	if size <= 0 {
		panic(fmt.Sprintf("greenlet: a pool needs a positive size, not %d; for no limit use a Group", size))
	}
}

func (p *Pool) checkMade() {
	if p == nil || p.group.pool == nil {
		panic("greenlet: a nil or zero Pool has no slots; make one with NewPool")
	}
}

// Spawn is [Spawn] in a slot of the pool, and parks while there is none. It
// fails, and fn never runs, if the caller is killed or timed out while it would
// wait, with [ErrKilled] if the pool is killed, and with [ErrPoolClosed].
func (p *Pool) Spawn(fn func() error) (*Greenlet, error) {
	return p.spawn(newTask("Pool.Spawn", fn), false)
}

func (p *Pool) spawn(t *core.Task, private bool) (*Greenlet, error) {
	if err := p.acquire("Pool.Spawn"); err != nil {
		return nil, err
	}
	return p.start(t, private), nil
}

// start runs t in the slot that the caller has reserved.
func (p *Pool) start(t *core.Task, private bool) *Greenlet {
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
	p.group.mu.Lock()
	var refusal error
	kills := p.kills
	cancellation := p.watchers.Until(&p.group.mu, "Pool.WaitAvailable", p.group.waitKind(), func() bool {
		refusal = p.refusal()
		if refusal == nil && p.kills != kills {
			refusal = p.lastKill // a kill has come and gone during the wait
		}
		return refusal != nil || p.available() > 0
	})
	p.handOver() // in case the caller leaves the slot free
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
		core.Current().GiveWay()
	}
	return refusal
}

// Remove takes g out of the pool, which frees its slot, and leaves it running.
// It reports whether g was a member.
func (p *Pool) Remove(g *Greenlet) bool { return p.group.Remove(g) }

// Size returns the number of slots.
func (p *Pool) Size() int {
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	return p.size
}

// Resize changes the number of slots. New ones go to the callers that wait. With
// fewer, the members run on, and nothing starts until they fit. Resize never
// switches, and panics unless size is positive.
func (p *Pool) Resize(size int) {
	p.checkMade()
	checkSize(size)
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	p.size = size
	p.handOver()
}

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
func (p *Pool) KillCause(cause error) { p.group.KillCause(cause) }

// Close makes the calls that wait for a slot, and all later ones, fail with
// [ErrPoolClosed]. The members run on. It never switches, and may be repeated.
func (p *Pool) Close() {
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	p.closed = true
	p.refuseWaiters(ErrPoolClosed)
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
	return max(0, p.size-p.group.occupied())
}

func (p *Pool) awaitSlot(reason string) (refusal, cancellation error) {
	refusal = p.refusal()
	if refusal != nil {
		return refusal, nil
	}
	if p.available() > 0 {
		p.group.reserve(core.CurrentHub())
		return nil, nil
	}
	answer, cancellation := p.spawners.Wait(&p.group.mu, reason, p.group.waitKind(), spawner{hub: core.CurrentHub()})
	if answer.refusal != nil || cancellation != nil {
		return answer.refusal, cancellation
	}
	// The reservation has kept in force any kill that came since the hand-over.
	refusal = p.refusal()
	if refusal != nil {
		p.group.unreserve()
	}
	return refusal, nil
}

// handOver gives the free slots to spawners, and tells one watcher of any that is left.
func (p *Pool) handOver() {
	for p.available() > 0 {
		next := p.spawners.ServeNext()
		if next == nil {
			p.watchers.WakeFirst()
			return
		}
		p.group.reserve(next.Value.hub)
	}
}

// noteKill fails the waiting callers, and returns the feeders, which are to be killed.
func (p *Pool) noteKill(kill error) (feeders []*Greenlet) {
	p.kills++
	p.lastKill = kill
	p.refuseWaiters(kill)
	for feeder := p.feeders.Front(); feeder != nil; feeder = p.feeders.Front() {
		p.feeders.Remove(feeder)
		feeders = append(feeders, feeder.Value)
	}
	return feeders
}

func (p *Pool) refuseWaiters(refusal error) {
	p.spawners.ServeAll(spawner{refusal: refusal})
	p.watchers.ServeAll(struct{}{})
}
