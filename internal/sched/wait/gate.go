package wait

import (
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Gate is one direction of a socket, file or timer. Callers take turns at it, first
// come first served, and it gives the verdict on a call that must fail: net.ErrClosed,
// the caller's cancellation or os.ErrDeadlineExceeded, in that order. The zero value is open.
type Gate struct {
	deadline time.Time   // no parked caller's timer is set for later than this
	holder   core.Waiter // the holder's last wait here; if that is abandoned, the turn is free
	others   *others     // nil until a second caller or an onlooker has come
	taken    bool        // somebody has the turn
	closed   bool

	lateInMessages bool  // late counts messages, not bytes
	late           int32 // how much late reads may still take, or unmeasured
}

// others is the callers at a Gate that do not have the turn.
type others struct {
	turns     Queue[bool] // true once given the turn; empty unless it is taken
	onlookers Queue[struct{}]
}

// Call is what a Gate needs to know of a caller.
type Call struct {
	Task   *core.Task
	Lock   *native.Mutex // the owner's, which is held
	Reason string
	Kind   core.WaitKind
}

// Retract is for a call that was told of t's cancellation and then succeeded.
func Retract(t *core.Task) {
	if t != nil {
		t.Scopes().Retract()
	}
}

// Check returns why t's call must fail now, or nil. cancelled is what the hub last told t.
func (g *Gate) Check(t *core.Task, cancelled error) error {
	switch {
	case g.closed:
		return net.ErrClosed
	case cancelled != nil:
		return cancelled
	case !g.deadline.IsZero() && t.Reached(g.deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

// CheckUntimed is Check for a call that ignores the deadline, as a Read of nothing does.
func (g *Gate) CheckUntimed(cancelled error) error {
	if g.closed {
		return net.ErrClosed
	}
	return cancelled
}

// Enter waits for the turn, which Leave gives up. cancelled is what the hub last told the caller.
func (g *Gate) Enter(c *Call, cancelled error) error {
	if err := g.Check(c.Task, cancelled); err != nil {
		return err
	}
	if g.taken && !g.holder.Abandoned() {
		return g.awaitTurn(c)
	}
	g.take()
	return nil
}

// take takes a turn that is free. A greenlet that gave it up to doze must then queue for it.
func (g *Gate) take() {
	g.taken = true
	if g.holder != (core.Waiter{}) {
		g.holder.Wake()
		g.holder = core.Waiter{}
	}
}

func (g *Gate) awaitTurn(c *Call) (err error) {
	done := g.noteContention(c.Lock)
	defer done()
	turns := &g.ensureOthers().turns
	p := turns.Join(core.Waiter{}, false)
	for err == nil && !p.Value {
		cancellation := park(c.Task, &p.Waiter, c.Lock, c.Reason, c.Kind, g.deadline)
		err = g.Check(c.Task, cancellation)
	}
	given, _ := turns.Leave(p)
	if given && err != nil {
		g.Leave()
	} else if given {
		g.holder = core.Waiter{} // it may now wait elsewhere, and nobody may take its turn meanwhile
	}
	return err
}

// Leave hands the turn straight to the longest waiter, so that no newcomer can overtake it.
func (g *Gate) Leave() {
	g.taken = false
	g.holder = core.Waiter{}
	for g.others != nil && g.others.turns.Len() > 0 && !g.taken {
		p := g.others.turns.Front()
		g.others.turns.Serve(p) // one that was cancelled meanwhile passes the turn on
		g.taken = !p.Waiter.Abandoned()
		g.holder = p.Waiter
		p.Value = true
	}
}

// Park parks the turn's holder until Wake, Close or the deadline, and returns its cancellation.
func (g *Gate) Park(c *Call) error {
	return park(c.Task, &g.holder, c.Lock, c.Reason, c.Kind, g.deadline)
}

// Prepare is the start of Park, for a holder that must keep its stack shallow. The caller
// lets go of the lock and parks in w itself. If deadline ends that, it must look again.
func (g *Gate) Prepare(t *core.Task) (w core.Waiter, deadline time.Time) {
	g.holder = t.NewWaiter()
	return g.holder, g.deadline
}

// Await takes the turn, and keeps it until done, which is asked after each Wake.
func (g *Gate) Await(c *Call, cancelled error, done func() bool) error {
	err := g.Enter(c, cancelled)
	if err != nil {
		return err
	}
	defer g.Leave()
	for err == nil && !done() {
		cancellation := g.Park(c)
		err = g.Check(c.Task, cancellation)
	}
	return err
}

// Watch is Await for an onlooker, who takes no turn and is reached by WakeOnlookers.
func (g *Gate) Watch(c *Call, cancelled error, done func() bool) error {
	onlookers := &g.ensureOthers().onlookers
	p := onlookers.Join(core.Waiter{}, struct{}{})
	defer onlookers.Leave(p)
	err := g.Check(c.Task, cancelled)
	for err == nil && !done() {
		cancellation := park(c.Task, &p.Waiter, c.Lock, c.Reason, c.Kind, g.deadline)
		err = g.Check(c.Task, cancellation)
	}
	return err
}

func (g *Gate) ensureOthers() *others {
	if g.others == nil {
		g.others = new(others)
	}
	return g.others
}

// Changed has the turn's holder and the onlookers look again.
func (g *Gate) Changed() {
	g.Wake()
	g.WakeOnlookers()
}

// Wake has the turn's holder look again.
func (g *Gate) Wake() { g.holder.Wake() }

// Claim is Wake, and reports whether it ended the holder's wait, which nothing else now can.
func (g *Gate) Claim() bool { return g.holder.Wake() }

// WakeOnlookers has the callers of Watch look again.
func (g *Gate) WakeOnlookers() {
	if g.others != nil {
		g.others.onlookers.WakeAll()
	}
}

func (g *Gate) wakeAll() {
	g.Wake()
	if g.others != nil {
		g.others.turns.WakeAll()
		g.others.onlookers.WakeAll()
	}
}

// Len counts the callers: the turn's holder, those who wait for it, and onlookers.
func (g *Gate) Len() (n int) {
	if g.taken {
		n++
	}
	if g.others != nil {
		n += g.others.turns.Len() + g.others.onlookers.Len()
	}
	return n
}

// Taken reports whether anyone has the turn.
func (g *Gate) Taken() bool { return g.taken }

// Watched reports whether there is an onlooker.
func (g *Gate) Watched() bool { return g.others != nil && g.others.onlookers.Len() > 0 }

// Deadline returns what SetDeadline was given.
func (g *Gate) Deadline() time.Time { return g.deadline }

// SetDeadline sets when calls start to fail, those waiting included; zero means never.
// A postponement wakes nobody: callers look again when their old timer fires.
func (g *Gate) SetDeadline(deadline time.Time) error {
	if g.closed {
		return net.ErrClosed
	}
	sooner := !deadline.IsZero() && (g.deadline.IsZero() || deadline.Before(g.deadline))
	g.deadline = deadline
	g.late = 0
	if sooner {
		g.wakeAll()
	}
	return nil
}

// Closed reports whether Close has been called.
func (g *Gate) Closed() bool { return g.closed }

// Close fails every call, waiting or yet to come.
func (g *Gate) Close() {
	g.closed = true
	g.wakeAll()
}
