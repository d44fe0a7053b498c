package syncshim_test

import (
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// gate is a call that must wait, and a way to let it through.
type gate struct {
	wait func() error
	open func()
}

// oneByOne gates let one waiter through for each open.
var oneByOne = map[string]func() gate{
	"Mutex": func() gate {
		var m syncshim.Mutex
		m.Lock()
		return gate{m.Acquire, m.Unlock}
	},
	"RWMutex": func() gate {
		var m syncshim.RWMutex
		m.Lock()
		return gate{m.Acquire, m.Unlock}
	},
	"Semaphore": func() gate {
		var s syncshim.Semaphore
		return gate{s.Acquire, s.Release}
	},
	"Cond": func() gate {
		var c syncshim.Cond
		return gate{c.Wait, c.Signal}
	},
	"Queue.Get": func() gate {
		var q syncshim.Queue[int]
		return gate{expect(q.Get, 7), func() { _ = q.Put(7) }}
	},
	"Queue.Put": func() gate {
		q := syncshim.NewQueue[int](1)
		_ = q.Put(7)
		return gate{func() error { return q.Put(7) }, func() { _, _ = q.Get() }}
	},
	"Channel.Get": func() gate {
		var c syncshim.Channel[int]
		return gate{expect(c.Get, 7), func() { _ = c.TryPut(7) }}
	},
	"Channel.Put": func() gate {
		var c syncshim.Channel[int]
		return gate{func() error { return c.Put(7) }, func() { _, _ = c.TryGet() }}
	},
	"Select": func() gate {
		var idle, q syncshim.Queue[int]
		choose := func() (int, error) { return syncshim.Select(idle.Into(nil), q.Into(nil)) }
		return gate{expect(choose, 1), func() { _ = q.Put(7) }}
	},
}

// allAtOnce gates let every waiter through.
var allAtOnce = map[string]func() gate{
	"Event": func() gate {
		var e syncshim.Event
		return gate{e.Wait, func() { e.Set(); e.Clear() }}
	},
	"Result": func() gate {
		var r syncshim.Result[int]
		return gate{expect(r.Get, 7), func() { r.Set(7); r.Set(8) }}
	},
	"WaitGroup": func() gate {
		var g syncshim.WaitGroup
		g.Add(2)
		return gate{g.Wait, func() { g.Done(); g.Done(); g.Add(1) }}
	},
	"Broadcast": func() gate {
		var c syncshim.Cond
		return gate{c.Wait, c.Broadcast}
	},
	"RWMutex readers": func() gate {
		var m syncshim.RWMutex
		m.Lock()
		return gate{m.RAcquire, m.Unlock}
	},
	"Queue.Peek": func() gate {
		var q syncshim.Queue[int]
		return gate{expect(q.Peek, 7), func() { _ = q.Put(7); _, _ = q.Get() }}
	},
	"Queue.Join": func() gate {
		var q syncshim.Queue[int]
		_ = q.Put(7)
		return gate{q.Join, q.TaskDone}
	},
}

func eachGate(t *testing.T, gates map[string]func() gate, body func(*testing.T, gate)) {
	for name, newGate := range gates {
		t.Run(name, func(t *testing.T) { inHub(t, func(t *testing.T) { body(t, newGate()) }) })
	}
}

func TestServesOneWaiterAtATimeInOrder(t *testing.T) {
	eachGate(t, oneByOne, func(t *testing.T, g gate) {
		var tr trace
		a, b := tr.start("a", g.wait), tr.start("b", g.wait)
		tr.start("c", g.wait)
		tr.start("d", g.wait)

		g.open()
		a.Kill() // too late: a keeps what it was given
		wantErr(t, "a newcomer", greenlet.Timeout(time.Second, g.wait), hub.ErrTimeout)
		tr.want(t, "a")

		b.Kill() // b has not left the line yet, and must be passed over
		g.open()
		tr.want(t, "b:killed c")
		g.open()
		tr.want(t, "d")
	})
}

func TestWakesAllWaitersInOrder(t *testing.T) {
	eachGate(t, allAtOnce, func(t *testing.T, g gate) {
		var tr trace
		a, b := tr.start("a", g.wait), tr.start("b", g.wait)
		wantErr(t, "a timed wait", greenlet.Timeout(time.Second, g.wait), hub.ErrTimeout)
		tr.start("c", g.wait)
		b.Kill()
		g.open()
		a.Kill()
		tr.want(t, "b:killed a c")
	})
}

func TestCallbackCannotWait(t *testing.T) {
	eachGate(t, oneByOne, func(t *testing.T, g gate) {
		var err error
		hub.Microtask(func() { err = g.wait() })
		var tr trace
		tr.start("a", g.wait)
		wantErr(t, "the callback", err, hub.ErrCannotBlock)
		g.open()
		tr.want(t, "a")
	})
}

func TestCallsThatNeedNotWaitSurviveAKill(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var (
			tr trace
			e  syncshim.Event
			m  syncshim.Mutex
			s  syncshim.Semaphore
			q  syncshim.Queue[int]
		)
		tr.start("victim", func() error {
			greenlet.Current().Kill()
			e.Set()
			s.Release()
			wantErr(t, "Event.Wait", e.Wait(), nil)
			wantErr(t, "Mutex.Acquire", m.Acquire(), nil)
			wantErr(t, "Semaphore.Acquire", s.Acquire(), nil)
			wantErr(t, "Put", q.Put(1), nil)
			wantErr(t, "Get", expect(q.Get, 1)(), nil)
			return errorOf(q.Get())
		})
		tr.want(t, "victim:killed")
	})
}

func TestMisusePanicsAndLeavesTheObjectUsable(t *testing.T) {
	limitTime(t)
	var (
		m  syncshim.Mutex
		rw syncshim.RWMutex
		re syncshim.ReentrantMutex
		g  syncshim.WaitGroup
		q  syncshim.Queue[int]
	)
	for want, misuse := range map[string]func(){
		"unlocked Mutex":      m.Unlock,
		"has no writer":       rw.Unlock,
		"has no reader":       rw.RUnlock,
		"does not hold":       re.Unlock,
		"negative WaitGroup":  g.Done,
		"no unfinished item":  q.TaskDone,
		"every permit free":   syncshim.NewBoundedSemaphore(1).Release,
		"negative count":      func() { syncshim.NewSemaphore(-1) },
		"without permits":     func() { syncshim.NewBoundedSemaphore(0) },
		"negative queue":      func() { syncshim.NewLIFOQueue[int](-1) },
		"a priority function": func() { syncshim.NewPriorityQueue[int, int](0, nil) },
		"nil error":           func() { new(syncshim.Result[int]).SetError(nil) },
		"needs a function":    func() { new(syncshim.Event).OnReady(nil) },
		"no case":             func() { _, _ = syncshim.Select(nil, nil) },
	} {
		wantPanic(t, want, misuse)
		wantPanic(t, want, misuse)
	}
	for _, l := range []sync.Locker{&m, &rw, &re} {
		l.Lock()
		defer l.Unlock()
	}
	wantErr(t, "WaitGroup.Wait", g.Wait(), nil)
	wantErr(t, "Join", q.Join(), nil)
}
