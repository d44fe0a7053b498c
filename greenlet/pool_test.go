package greenlet_test

import (
	"errors"
	"flag"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// A fixed seed makes runs repeat; -rapid.seed=0 picks a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func spawnIn(t *testing.T, pool *greenlet.Pool, fn func() error) *greenlet.Greenlet {
	t.Helper()
	g, err := pool.Spawn(fn)
	wantErr(t, err, nil)
	return g
}

// queueFor returns a greenlet that is parked in pool.Spawn(fn).
func queueFor(t *testing.T, pool *greenlet.Pool, fn func() error) *greenlet.Future[*greenlet.Greenlet] {
	t.Helper()
	spawner := greenlet.Async(func() (*greenlet.Greenlet, error) { return pool.Spawn(fn) })
	wantErr(t, greenlet.WaitIdle(), nil)
	want(t, "the spawner got through", spawner.Dead(), false)
	return spawner
}

func TestPoolHandsSlotsOverInOrder(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		pool := greenlet.NewPool(1)
		holder := spawnIn(t, pool, parkForever)
		wantErr(t, pool.Add(holder), nil)
		queueFor(t, pool, tr.step("a"))
		quitter := queueFor(t, pool, mustNotRun(t))
		queueFor(t, pool, tr.step("b"))
		quitter.Kill()
		pool.Remove(holder)
		_, barged := pool.TrySpawn(mustNotRun(t))
		want(t, "TrySpawn overtook", barged, false)
		wantErr(t, pool.Join(), nil)
		want(t, "order", tr.String(), "a b")
		wantErr(t, quitter.Err(), greenlet.ErrKilled)
	})
}

func TestPoolWaitAvailable(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		pool := greenlet.NewPool(1)
		spawnIn(t, pool, sleeper(time.Minute))
		wantErr(t, greenlet.Timeout(time.Second, pool.WaitAvailable), greenlet.ErrTimeout)
		queueFor(t, pool, sleeper(time.Minute))
		take := func() error {
			err := pool.WaitAvailable()
			_, ok := pool.TrySpawn(sleeper(time.Minute))
			want(t, "TrySpawn after WaitAvailable", ok, true)
			return err
		}
		wantErr(t, greenlet.JoinAll(greenlet.Spawn(take), greenlet.Spawn(take)), nil)
		want(t, "elapsed", clock.Elapsed(), 3*time.Minute)
	})
}

func TestPoolKillTurnsEveryoneAway(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(2)
		spawnIn(t, pool, slowToDie)
		leaver := spawnIn(t, pool, parkForever)
		watcher := greenlet.Async(func() (int, error) { return 0, pool.WaitAvailable() })
		served, waiting := queueFor(t, pool, mustNotRun(t)), queueFor(t, pool, mustNotRun(t))
		pool.Remove(leaver) // served now has a slot, but has not run
		pool.KillCause(errBoom)
		_, err := pool.Spawn(mustNotRun(t))
		for _, err := range []error{err, served.Join(), waiting.Join(), watcher.Join()} {
			wantErr(t, err, greenlet.ErrKilled, errBoom)
		}
		wantErr(t, pool.Join(), nil)
		want(t, "free slots", pool.Available(), 2)
	})
}

func TestRetryingAKilledPoolLetsItsMembersEnd(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(1)
		spawnIn(t, pool, parkForever)
		wantErr(t, greenlet.Yield(), nil)
		pool.Kill()
		_, err := pool.Spawn(mustNotRun(t))
		wantErr(t, err, greenlet.ErrKilled)
		wantErr(t, spawnIn(t, pool, nothing).Join(), nil)
	})
}

func TestPoolCloseLetsMembersFinish(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(1)
		member := spawnIn(t, pool, sleeper(time.Second))
		waiting := queueFor(t, pool, mustNotRun(t))
		pool.Close()
		wantErr(t, waiting.Join(), greenlet.ErrPoolClosed)
		wantErr(t, member.Join(), nil)
		wantErr(t, pool.WaitAvailable(), greenlet.ErrPoolClosed)
		_, err := greenlet.Map(pool, []int{1}, napThenDouble)
		wantErr(t, err, greenlet.ErrPoolClosed)
	})
}

func TestMisuseOfPoolsAndWaits(t *testing.T) {
	pool := greenlet.NewPool(1)
	wantPanic(t, "positive size", func() { greenlet.NewPool(0) })
	wantPanic(t, "outside a hub", func() { _, _ = pool.Spawn(nothing) })
	wantPanic(t, "Map called outside a hub", func() { _, _ = greenlet.Map(pool, []int{1}, napThenDouble) })
	wantPanic(t, "needs a pool", func() { _, _ = greenlet.Map(nil, []int{1}, napThenDouble) })
	wantPanic(t, "-1 items ahead", func() { greenlet.MapSeq(pool, slices.Values([]int{1}), -1, napThenDouble) })
	wantPanic(t, "not nil", func() { _ = pool.Add(nil) })
	wantPanic(t, "not nil", func() { _, _ = greenlet.WaitAny((*greenlet.Greenlet)(nil)) })
	wantPanic(t, "never return", func() { _, _ = greenlet.WaitAny() })
	wantPanic(t, "outside a greenlet", func() { new(greenlet.Local[int]).Set(1) })
	want(t, "free slots", pool.Available(), 1)
}

func TestPoolSharedByHubsAndKilledFromOutside(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		const size = 2
		pool := greenlet.NewPool(size)
		var running, ran atomic.Int32
		job := func() error {
			defer running.Add(-1)
			if running.Add(1) > size {
				t.Error("more jobs ran than there are slots")
			}
			if ran.Add(1)%25 == 0 {
				return offHub(func() error { pool.Kill(); return nil })
			}
			return greenlet.Yield()
		}
		var hubs sync.WaitGroup
		for range 3 {
			hubs.Go(func() {
				wantErr(t, hub.Run(func() error {
					for ran.Load() < 150 {
						if _, err := pool.Spawn(job); err != nil {
							wantErr(t, err, greenlet.ErrKilled)
							_ = pool.Join()
						}
					}
					return pool.Join()
				}, opts...), nil)
			})
		}
		hubs.Wait()
		want(t, "free slots", pool.Available(), size)
	})
}

// errand is one client of a pool. Its times are in milliseconds.
type errand struct {
	Arrive, Timeout, Work int
	Mishap                string
	MishapAt              int
}

func drawErrand(t *rapid.T) errand {
	ms := rapid.IntRange(0, 8)
	return errand{
		Arrive: ms.Draw(t, "arrive"), Timeout: 2 * ms.Draw(t, "timeout"), Work: ms.Draw(t, "work"),
		Mishap:   rapid.SampledFrom([]string{"", "", "", "kill spawner", "kill job", "kill unstarted", "kill pool"}).Draw(t, "mishap"),
		MishapAt: ms.Draw(t, "mishap at"),
	}
}

// poolTrial runs errands against a pool, and notes the promises that it breaks.
type poolTrial struct {
	pool           *greenlet.Pool
	running, asked int
	lastServed     int
	broken         []string
}

func (tr *poolTrial) check(ok bool, promise string) {
	if !ok {
		tr.broken = append(tr.broken, promise)
	}
}

func (tr *poolTrial) run(e errand, all *greenlet.Group) {
	ms := func(n int) time.Duration { return time.Duration(n) * time.Millisecond }
	var job *greenlet.Greenlet
	work := func() error {
		tr.check(job != nil && e.Mishap != "kill unstarted", "a job ran that was refused or killed")
		tr.running++
		defer func() { tr.running-- }()
		tr.check(tr.running <= tr.pool.Size(), "a slot was doubled")
		return timeshim.Sleep(ms(e.Work))
	}
	spawner := greenlet.SpawnLater(ms(e.Arrive), func() error {
		tr.asked++
		ticket, mustWait := tr.asked, tr.pool.Available() == 0
		_, err := greenlet.MoveOnAfter(ms(e.Timeout), func() (err error) {
			job, err = tr.pool.Spawn(work)
			return err
		})
		if job != nil && mustWait {
			tr.check(ticket > tr.lastServed, "waiter "+strconv.Itoa(ticket)+" was overtaken")
			tr.lastServed = ticket
		}
		if job != nil && e.Mishap == "kill unstarted" {
			job.Kill()
		}
		if errors.Is(err, greenlet.ErrKilled) {
			return nil // the pool's kill would count as the spawner's failure
		}
		return err
	})
	all.Add(spawner)
	all.Add(greenlet.SpawnLater(ms(e.Arrive+e.MishapAt), func() error {
		switch {
		case e.Mishap == "kill spawner":
			spawner.Kill()
		case e.Mishap == "kill job" && job != nil:
			job.Kill()
		case e.Mishap == "kill pool":
			tr.pool.Kill()
		}
		return nil
	}))
}

func TestPoolKeepsItsSlotsUnderKillsAndTimeouts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		trial := poolTrial{pool: greenlet.NewPool(rapid.IntRange(1, 3).Draw(t, "size"))}
		baton := rapid.SampledFrom([]hub.Baton{hub.ChannelBaton, hub.CoroutineBaton}).Draw(t, "baton")
		errands := rapid.SliceOfN(rapid.Custom(drawErrand), 4, 25).Draw(t, "errands")
		err := hub.Run(func() error {
			var all greenlet.Group
			for _, e := range errands {
				trial.run(e, &all)
			}
			err := errors.Join(all.Join(), trial.pool.Join())
			trial.check(trial.running == 0, "Join returned early")
			trial.check(trial.pool.Available() == trial.pool.Size(), "a slot was lost")
			return err
		}, hub.WithBaton(baton), hub.WithClock(hubtest.NewClock()), hub.WithStrictDeadlock())
		if err != nil || trial.broken != nil {
			t.Fatal(err, trial.broken)
		}
	})
}

func TestResizeTakesEffectOnALivePool(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		pool := greenlet.NewPool(1)
		var starts trace
		timeshim.AfterFunc(time.Second, func() { pool.Resize(3) })
		timeshim.AfterFunc(2*time.Second, func() { pool.Resize(1) })
		for range 4 {
			_, err := pool.Spawn(func() error { starts.add(clock.Elapsed().String()); return timeshim.Sleep(10 * time.Second) })
			wantErr(t, err, nil)
		}
		wantErr(t, pool.Join(), nil)
		want(t, "starts", starts.String(), "0s 1s 1s 11s")
	})
}

func TestLimitedScopeBoundsItsMembersAndStopsAtAFailure(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		started := 0
		err := greenlet.LimitedScope(2, func(p *greenlet.Pool) error {
			for i := range 100 {
				work := sleeper(time.Minute)
				if i == 3 {
					work = failAfter(time.Second, errBoom)
				}
				if _, err := p.Spawn(func() error { started++; return work() }); err != nil {
					return err
				}
			}
			return nil
		})
		want(t, "the error", err, errBoom)
		want(t, "started", started, 4)
		want(t, "elapsed", clock.Elapsed(), time.Minute+time.Second)
	})
}
