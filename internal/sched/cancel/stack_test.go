package cancel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// stoppedClock is an Owner that counts how often its clock is asked.
type stoppedClock struct {
	now   time.Time
	asked int
}

func (c *stoppedClock) Now() time.Time            { return c.now }
func (c *stoppedClock) Reached(at time.Time) bool { c.asked++; return !c.now.Before(at) }
func (*stoppedClock) Elapsed() time.Duration      { return 0 }
func (*stoppedClock) SetCancelled(bool)           {}

func newStack() (*Stack, *stoppedClock) {
	k, clock := new(Stack), &stoppedClock{now: time.Unix(0, 0)}
	k.Init(clock)
	return k, clock
}

// applies finds the scope whose cause applies the slow way, from the definition.
func applies(entered []*Scope, now time.Time) (found *Scope) {
	for _, s := range slices.Backward(entered) {
		if s.cause != nil || s.limit != nil && !now.Before(s.limit.Deadline) {
			found = s
		}
		if s.Shield {
			break
		}
	}
	return found
}

func TestTheOutermostCancellationInsideTheShieldApplies(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		k, clock := newStack()
		entered, all := []*Scope{&k.root}, []*Scope{&k.root}
		for step := range 100 {
			switch random.IntN(8) {
			case 0, 1, 2:
				s := &Scope{Shield: random.IntN(4) == 0}
				if random.IntN(2) == 0 {
					s = &k.NewLimit(time.Duration(random.IntN(20)), s.Shield).Scope
				}
				k.Enter(s)
				entered, all = append(entered, s), append(all, s)
			case 3, 4:
				if last := len(entered) - 1; last > 0 {
					k.Leave(entered[last])
					entered = entered[:last]
				}
			case 5:
				_ = k.Cancel(all[random.IntN(len(all))], fmt.Errorf("step %d", step))
			case 6:
				clock.now = clock.now.Add(3)
			case 7:
				k.Attach(k.Detach(entered[random.IntN(len(entered))]))
			}
			want := applies(entered, clock.now)
			verdict, ended := k.Verdict(), k.Context(true).Err() != nil
			if k.cancelledScope() != want || ended != (want != nil) || want != nil && !errors.Is(verdict, want.cause) {
				t.Fatalf("seed %d, step %d: got %v and an ended context: %v; want %+v", seed, step, verdict, ended, want)
			}
		}
	}
}

// nest enters depth limits, lets them all expire and leaves them, with the usual calls at each level.
func nest(k *Stack, clock *stoppedClock, depth int, limit func(level int) time.Duration) {
	var limits []*Limit
	for level := range depth {
		l := k.NewLimit(limit(level), false)
		k.Enter(&l.Scope)
		k.Context(true)
		limits = append(limits, l)
	}
	clock.now = clock.now.Add(2 * time.Hour)
	for _, l := range slices.Backward(limits) {
		_ = k.Verdict()
		_, _ = l.Conclude(context.DeadlineExceeded)
		k.Leave(&l.Scope)
	}
}

var limitsByLevel = map[string]func(level int) time.Duration{
	"equal":     func(int) time.Duration { return time.Hour },
	"shrinking": func(level int) time.Duration { return time.Hour - time.Duration(level) },
}

func TestNestedLimitsReadTheClockLinearly(t *testing.T) {
	const depth = 1000
	for name, limit := range limitsByLevel {
		k, clock := newStack()
		nest(k, clock, depth, limit)
		if clock.asked > 5*depth {
			t.Errorf("%s: %d levels read the clock %d times", name, depth, clock.asked)
		}
	}
}

// BenchmarkNestedLimits nests b.N deep, so its result must not grow with -benchtime.
func BenchmarkNestedLimits(b *testing.B) {
	for name, limit := range limitsByLevel {
		b.Run(name, func(b *testing.B) {
			k, clock := newStack()
			nest(k, clock, b.N, limit)
		})
	}
}
