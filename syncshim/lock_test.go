package syncshim_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

type lock interface {
	sync.Locker
	Acquire() error
	TryLock() bool
}

func eachLock(t *testing.T, body func(*testing.T, lock)) {
	for name, newLock := range map[string]func() lock{
		"Mutex":          func() lock { return new(syncshim.Mutex) },
		"RWMutex":        func() lock { return new(syncshim.RWMutex) },
		"ReentrantMutex": func() lock { return new(syncshim.ReentrantMutex) },
	} {
		t.Run(name, func(t *testing.T) { inHub(t, func(t *testing.T) { body(t, newLock()) }) })
	}
}

func TestRelockingInALoopStarvesNobody(t *testing.T) {
	eachLock(t, func(t *testing.T, l lock) {
		var order strings.Builder
		loop := func(name string) *greenlet.Greenlet {
			return greenlet.Spawn(func() error {
				for range 3 {
					l.Lock()
					order.WriteString(name)
					settle()
					l.Unlock()
				}
				return nil
			})
		}
		wantErr(t, "JoinAll", greenlet.JoinAll(loop("a"), loop("b"), loop("c")), nil)
		wantEqual(t, "order", order.String(), "abcabcabc")
	})
}

func TestKillEndsAcquireButNotLock(t *testing.T) {
	eachLock(t, func(t *testing.T, l lock) {
		var tr trace
		l.Lock()
		tr.start("Acquire", l.Acquire).Kill()
		tr.start("Lock", func() error { l.Lock(); defer l.Unlock(); return nil }).Kill()
		tr.want(t, "Acquire:killed")
		l.Unlock()
		wantEqual(t, "TryLock after a hand-over", l.TryLock(), false)
		tr.want(t, "Lock")
		wantEqual(t, "TryLock when free", l.TryLock(), true)
	})
}

func TestLockInACallbackPanicsRatherThanWait(t *testing.T) {
	eachLock(t, func(t *testing.T, l lock) {
		l.Lock()
		hub.Microtask(func() { wantPanic(t, hub.ErrCannotBlock.Error(), l.Lock) })
		settle()
		l.Unlock()
		wantEqual(t, "TryLock", l.TryLock(), true)
	})
}

func TestReadersAndWritersShareOneLine(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		var m syncshim.RWMutex
		m.RLocker().Lock()
		tr.start("w1", m.Acquire)
		wantEqual(t, "TryRLock behind a writer", m.TryRLock(), false)
		tr.start("r1", m.RAcquire)
		tr.start("r2", m.RAcquire)
		w2 := tr.start("w2", m.Acquire)
		tr.start("r3", m.RAcquire)
		m.RLocker().Unlock()
		tr.want(t, "w1")
		m.Unlock()
		tr.want(t, "r1 r2")
		w2.Kill()
		tr.want(t, "w2:killed r3")
		for range 3 {
			wantEqual(t, "TryLock with readers", m.TryLock(), false)
			m.RUnlock()
		}
		wantEqual(t, "TryLock when free", m.TryLock(), true)
	})
}

func TestReentrantMutexBelongsToItsOwner(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		var m syncshim.ReentrantMutex
		m.Lock()
		wantErr(t, "a second Acquire", m.Acquire(), nil)
		tr.start("other", func() error {
			wantPanic(t, "does not hold", m.Unlock)
			return m.Acquire()
		})
		m.Unlock()
		tr.want(t, "")
		m.Unlock()
		tr.want(t, "other")
		tr.start("heir", func() error { wantEqual(t, "TryLock after the owner ended", m.TryLock(), false); return nil })
		tr.want(t, "heir")
	})
}

func TestReentrantMutexTellsPlainGoroutinesApart(t *testing.T) {
	limitTime(t)
	var m syncshim.ReentrantMutex
	m.Lock()
	_ = greenlet.Timeout(time.Hour, func() error {
		wantEqual(t, "the owner's TryLock inside a scope", m.TryLock(), true)
		return nil
	})
	stranger := make(chan bool)
	go func() { stranger <- m.TryLock() }()
	wantEqual(t, "another goroutine's TryLock", <-stranger, false)
}

func TestCancelledCondWaitReturnsWithTheLock(t *testing.T) {
	eachLock(t, func(t *testing.T, l lock) {
		var tr trace
		c := syncshim.NewCond(l)
		wait := func() error { l.Lock(); defer l.Unlock(); return c.Wait() }
		a := tr.start("a", wait)
		tr.start("b", wait)
		l.Lock()
		a.Kill()
		c.Signal()
		tr.want(t, "")
		l.Unlock()
		tr.want(t, "a:killed b")
	})
}

func TestSemaphoreCounts(t *testing.T) {
	s := syncshim.NewBoundedSemaphore(2)
	for _, want := range []bool{true, true, false} {
		wantEqual(t, "TryAcquire", s.TryAcquire(), want)
	}
	s.Release()
	wantEqual(t, "Available", s.Available(), 1)
}
