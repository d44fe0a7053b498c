package greenlet_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// injected is a failure that the random program made on purpose.
type injected int

func (e injected) Error() string { return fmt.Sprint("injected failure ", int(e)) }

// A program is a random tree of calls. It counts each failure that a call gives it.
type program struct {
	t        *testing.T
	rng      *rand.Rand
	seen     []int // by failure
	shielded int   // pieces of shielded work that have begun and not finished
	finished int
}

func (p *program) see(err error) {
	switch err := err.(type) {
	case injected:
		p.seen[err]++
	case interface{ Unwrap() error }:
		p.see(err.Unwrap())
	case interface{ Unwrap() []error }:
		if reflect.TypeOf(err) != joined {
			return // a kill that names a failure as its cause is no second sight of it
		}
		for _, branch := range err.Unwrap() {
			p.see(branch)
		}
	}
}

var joined = reflect.TypeOf(errors.Join(hub.ErrKilled))

func (p *program) inject() injected {
	p.seen = append(p.seen, 0)
	return injected(len(p.seen) - 1)
}

func (p *program) pause() time.Duration { return time.Duration(p.rng.IntN(4)) * time.Millisecond }

// body is the function of one greenlet, or of a scope in one.
func (p *program) body(depth int) func() error {
	return func() error {
		if p.rng.IntN(5) == 0 {
			defer p.prepareCleanUp()()
		}
		for range p.rng.IntN(3) {
			if depth > 0 {
				p.see(p.step(depth - 1))
			}
		}
		cancellation := timeshim.Sleep(p.pause())
		switch p.rng.IntN(8) {
		case 0, 1:
			return p.inject()
		case 2:
			return errors.Join(cancellation, p.inject())
		case 3:
			panic(p.inject())
		}
		return cancellation
	}
}

// prepareCleanUp starts a helper, and returns shielded work that depends on it and on others.
func (p *program) prepareCleanUp() func() {
	nap := func() error { return timeshim.Sleep(p.pause()) }
	helper := greenlet.Spawn(func() error { return timeshim.Sleep(10 * time.Millisecond) })
	return func() {
		p.shielded++
		err := greenlet.Shield(func() error {
			_, mapped := greenlet.Map(greenlet.NewPool(1), []int{1, 2}, func(int) (int, error) { return 0, nap() })
			member := errors.New("the member never finished")
			scoped := greenlet.Scope(func(g *greenlet.Group) error {
				g.Spawn(func() error { member = nap(); return nil })
				return nil
			})
			return errors.Join(mapped, scoped, member, greenlet.Spawn(nap).Join(), helper.Join())
		})
		if err != nil {
			p.t.Errorf("shielded work was cut short: %v", err)
		}
		p.shielded--
		p.finished++
	}
}

func (p *program) step(depth int) error {
	body := p.body(depth)
	call := func(int) (int, error) { return 0, body() }
	spawnSome := func() []*greenlet.Greenlet {
		return []*greenlet.Greenlet{greenlet.Spawn(body), greenlet.Spawn(body), greenlet.Spawn(body)}
	}
	switch p.rng.IntN(17) {
	case 0:
		greenlet.Spawn(body)
	case 1:
		return greenlet.Spawn(body).Join()
	case 2:
		return greenlet.Spawn(body).Wait()
	case 3:
		gs := spawnSome()
		i, err := greenlet.WaitAny(gs[0], gs[1], gs[2])
		if err == nil && p.rng.IntN(2) == 0 {
			return gs[i].Err()
		}
	case 4:
		greenlet.Async(func() (int, error) { return call(0) })
	case 5:
		_, err := greenlet.Async(func() (int, error) { return call(0) }).Get()
		return err
	case 6:
		return greenlet.JoinAll(spawnSome()...)
	case 7:
		g := greenlet.Spawn(body)
		greenlet.SpawnLater(p.pause(), func() error { g.Kill(); return nil })
		return g.Join()
	case 8:
		for g, err := range greenlet.AsCompleted(spawnSome()...) {
			if err != nil || p.rng.IntN(2) == 0 {
				break
			}
			p.see(g.Err())
		}
	case 9:
		return greenlet.Scope(func(g *greenlet.Group) error {
			g.Spawn(body)
			g.Spawn(body)
			return body()
		})
	case 10:
		var g greenlet.Group
		g.Spawn(body)
		g.Spawn(body)
		if p.rng.IntN(3) > 0 {
			return g.Join()
		}
	case 11:
		pool := greenlet.NewPool(2)
		for range 3 {
			_, _ = pool.Spawn(body) // a cancellation shows in Join too
		}
		return pool.Join()
	case 12:
		_, err := greenlet.Map(greenlet.NewPool(2), make([]int, 3), call)
		return err
	case 13:
		stream := greenlet.MapSeq[int, int]
		if p.rng.IntN(2) == 0 {
			stream = greenlet.MapSeqUnordered[int, int]
		}
		for _, err := range stream(greenlet.NewPool(2), slices.Values(make([]int, 3)), 3, call) {
			p.see(err)
			if p.rng.IntN(2) == 0 {
				break
			}
		}
	case 14:
		return greenlet.Timeout(p.pause(), body)
	case 15:
		_, err := greenlet.MoveOnAfter(p.pause(), body)
		return err
	case 16:
		return greenlet.Shield(body)
	}
	return nil
}

func TestRandomProgramsSeeEachFailureOnceAndFinishShieldedWork(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		failures, cleanUps := 0, 0
		for seed := range uint64(300) {
			p := &program{t: t, rng: rand.New(rand.NewPCG(seed, 1))}
			p.see(hub.Run(func() error {
				greenlet.Spawn(p.body(3))
				greenlet.Spawn(p.body(3))
				return timeshim.Sleep(5 * p.pause()) // often long before the rest have ended
			}, append(opts, hub.WithClock(hubtest.NewClock()), hub.WithErrorHandler(p.see))...))
			if i := slices.IndexFunc(p.seen, func(n int) bool { return n != 1 }); i >= 0 {
				t.Errorf("%v was seen %d times", injected(i), p.seen[i])
			}
			if p.shielded != 0 {
				t.Errorf("%d pieces of shielded work never finished", p.shielded)
			}
			if t.Failed() {
				t.Fatalf("seed %d", seed)
			}
			failures, cleanUps = failures+len(p.seen), cleanUps+p.finished
		}
		if failures < 1000 || cleanUps < 300 {
			t.Errorf("the programs had only %d failures and %d clean-ups", failures, cleanUps)
		}
	})
}
