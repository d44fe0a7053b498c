package greenlet

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Map calls fn on each item, each call a member of p, and returns the results in
// the order of items. It stops at the first failure, or when the caller is killed
// or timed out, or p is killed: it starts nothing more, kills the calls in
// flight, waits for them, and returns nil and that error, joined with the failures
// of any other calls. If p is closed, it
// lets them finish and fails with [ErrPoolClosed]. It panics outside a hub.
func Map[T, R any](p *Pool, items []T, fn func(T) (R, error)) ([]R, error) {
	checkMap("Map", p, 0, fn != nil)
	results := make([]R, len(items))
	indexes := func(yield func(int) bool) {
		for i := range items {
			if !yield(i) {
				return
			}
		}
	}
	store := func(i int) (_ struct{}, err error) {
		results[i], err = fn(items[i])
		return struct{}{}, err
	}
	s := &stream[int, struct{}]{name: "Map", pool: p, fn: store}
	defer s.unclaimUnread()
	var failure error
	cutShort := s.run(indexes, func(_ struct{}, err error) bool {
		failure = err
		return err == nil
	})
	if err := cmp.Or(failure, cutShort); err != nil {
		return nil, s.withUnread(err)
	}
	return results, nil
}

// MapSeq calls fn on each item, each call a member of p, and yields what the
// calls return in the order of items. A failed call does not end the loop.
//
// At most ahead items, or p.Size() if ahead is 0, are taken from items and not
// yet yielded, so items may be endless. More than the pool's size keeps it busy
// behind one slow call. items runs in a greenlet of its own, and may block
// without holding up results, provided that it ends when killed.
//
// If the caller is killed or timed out, the last pair is the zero R and that. If
// p is killed or closed, or items panics, such a pair follows those of the calls
// already begun. However the loop is left, the calls in flight are killed and
// waited for. Their values are dropped, and failures that were not yielded go to the
// hub's error handler. The loop panics outside a hub.
func MapSeq[T, R any](p *Pool, items iter.Seq[T], ahead int, fn func(T) (R, error)) iter.Seq2[R, error] {
	checkMap("MapSeq", p, ahead, items != nil && fn != nil)
	return newStream("MapSeq", p, items, ahead, fn, true)
}

// MapSeqUnordered is [MapSeq] in the order that the calls end.
func MapSeqUnordered[T, R any](p *Pool, items iter.Seq[T], ahead int, fn func(T) (R, error)) iter.Seq2[R, error] {
	checkMap("MapSeqUnordered", p, ahead, items != nil && fn != nil)
	return newStream("MapSeqUnordered", p, items, ahead, fn, false)
}

func checkMap(caller string, p *Pool, ahead int, hasFuncs bool) {
	switch {
	case p == nil:
		panic("greenlet: " + caller + " needs a pool, not nil; make one with NewPool")
	case ahead < 0:
		panic(fmt.Sprintf("greenlet: %s cannot look %d items ahead; pass 0 for the pool's size", caller, ahead))
	}
	p.checkMade()
	checkFunc(caller, hasFuncs)
}

// stream is one run of a map. A feeder greenlet takes items and starts the
// calls, and the consumer, which is the caller, yields their results. Both are
// in one hub, so only ended and running, which a kill from elsewhere can reach,
// have locks.
type stream[T, R any] struct {
	name    string
	pool    *Pool
	fn      func(T) (R, error)
	ahead   int // zero for the pool's size
	ordered bool

	ended   mailbox[*call[R]] // the calls as they end, and a nil when the feeder does
	running Group
	unread  list.List[*call[R]] // begun and not yet yielded, oldest first
	backlog int                 // the length of unread
	room    core.Waiter         // the feeder waits in it while backlog has reached ahead
}

type call[R any] struct {
	greenlet *Greenlet
	value    R
	node     list.Node[*call[R]]
	done     bool // the consumer has heard of its end
}

func newStream[T, R any](name string, p *Pool, items iter.Seq[T], ahead int, fn func(T) (R, error), ordered bool) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		s := &stream[T, R]{name: name, pool: p, fn: fn, ahead: ahead, ordered: ordered}
		defer s.unclaimUnread()
		if err := s.run(items, yield); err != nil {
			var zero R
			yield(zero, err)
		}
	}
}

// run returns what cut the stream short, unless the consumer did.
func (s *stream[T, R]) run(items iter.Seq[T], yield func(R, error) bool) error {
	var refusal error // why the pool took no more, which is no failure of the feeder's
	t := newTask(s.name, func() error {
		refusal = s.feed(items)
		return nil
	})
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	feeder := (*Greenlet)(t)
	t.SetName(s.name + " feeder")
	t.Claim()
	t.Start()
	defer t.Unclaim() // once it has ended
	feeder.onEnd(func() { s.ended.put(nil) })
	s.running.admit(&member{greenlet: feeder, private: true}, false)
	defer s.running.killAndWait(nil)
	removeFeeder := s.pool.addFeeder(feeder)
	defer removeFeeder()

	for feeding := true; feeding || s.backlog > 0; {
		// A feeder that keeps up would otherwise hide the cancellation for ever.
		if err := core.Current().Checkpoint(); err != nil {
			return err
		}
		c, err := s.ended.take(s.name, false)
		if err != nil {
			return err
		}
		if c == nil {
			feeding = false
		} else if !s.deliver(c, yield) {
			return nil
		}
	}
	return cmp.Or(feeder.Err(), refusal)
}

// withUnread joins err with the failures of the calls that were not yielded.
func (s *stream[T, R]) withUnread(err error) error {
	failures := []error{err}
	for c := range s.unread.All() {
		if c.greenlet.task().Failure() != nil {
			failures = append(failures, c.greenlet.Err())
		}
	}
	return joinErrors(failures)
}

func (s *stream[T, R]) unclaimUnread() {
	for c := range s.unread.All() {
		c.greenlet.task().Unclaim()
	}
}

// deliver yields what c's end has made ready, and reports whether to go on.
func (s *stream[T, R]) deliver(c *call[R], yield func(R, error) bool) bool {
	c.done = true
	if !s.ordered {
		return s.hand(c, yield)
	}
	for first := s.unread.Front(); first != nil && first.Value.done; first = s.unread.Front() {
		if !s.hand(first.Value, yield) {
			return false
		}
	}
	return true
}

func (s *stream[T, R]) hand(c *call[R], yield func(R, error) bool) bool {
	s.unread.Remove(&c.node)
	s.backlog--
	s.room.Wake()
	return yield(c.value, c.greenlet.Err())
}

func (s *stream[T, R]) feed(items iter.Seq[T]) error {
	for item := range items {
		if err := s.begin(item); err != nil {
			return err
		}
		for s.backlog >= cmp.Or(s.ahead, s.pool.Size()) {
			s.room = core.Current().NewWaiter()
			if err := s.room.Park(s.name+" look-ahead", core.Inside, time.Time{}); err != nil {
				return err
			}
		}
		if err := Cancelled(); err != nil {
			return err // before taking an item that would be lost
		}
	}
	return Cancelled() // an iterator has no way to say that it was cut short
}

func (s *stream[T, R]) begin(item T) error {
	if err := Cancelled(); err != nil {
		return err
	}
	c := new(call[R])
	t := newTask(s.name, func() (err error) {
		c.value, err = s.fn(item)
		return err
	})
	t.Claim()
	g, err := s.pool.spawn(t, true)
	if err != nil {
		return err
	}
	c.greenlet = g
	c.node.Value = c
	s.unread.PushBack(&c.node)
	s.backlog++
	g.onEnd(func() { s.ended.put(c) })
	s.running.admit(&member{greenlet: g, private: true}, false)
	return nil
}

// addFeeder has g killed with the pool, though it holds no slot.
func (p *Pool) addFeeder(g *Greenlet) (remove func()) {
	node := &list.Node[*Greenlet]{Value: g}
	p.group.mu.Lock()
	defer p.group.mu.Unlock()
	p.feeders.PushBack(node)
	return func() {
		p.group.mu.Lock()
		defer p.group.mu.Unlock()
		p.feeders.Remove(node)
	}
}
