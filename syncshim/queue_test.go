package syncshim_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

func TestQueueOrders(t *testing.T) {
	const n = 20_000 // enough for each store to grow and shrink again
	priority := func(i int) int64 { return int64(i * 7919 % 101) }
	for name, c := range map[string]struct {
		queue   *syncshim.Queue[int]
		compare func(a, b int) int
	}{
		"FIFO":     {syncshim.NewQueue[int](n), func(a, b int) int { return a - b }},
		"LIFO":     {syncshim.NewLIFOQueue[int](n), func(a, b int) int { return b - a }},
		"priority": {syncshim.NewPriorityQueue(n, priority), func(a, b int) int { return int(priority(a) - priority(b)) }},
	} {
		t.Run(name, func(t *testing.T) {
			var want, got []int
			for i := 0; c.queue.TryPut(i) == nil; i++ {
				want = append(want, i)
			}
			slices.SortStableFunc(want, c.compare)
			c.queue.Close()
			wantErr(t, "TryPeek", expect(c.queue.TryPeek, want[0])(), nil)
			wantEqual(t, "Len", c.queue.Len(), n)
			wantEqual(t, "Cap", c.queue.Cap(), n)
			for item := range c.queue.All() {
				got = append(got, item)
			}
			wantEqual(t, "in order", slices.Equal(got, want), true)
		})
	}
}

func TestWaitingPutterKeepsItsPriority(t *testing.T) {
	inHub(t, func(t *testing.T) {
		q := syncshim.NewPriorityQueue(2, func(i int64) int64 { return i })
		var tr trace
		for _, item := range []int64{5, 3, 9, 1} {
			tr.start(fmt.Sprint(item), func() error { return q.Put(item) })
		}
		for _, want := range []int64{3, 5, 1, 9} {
			wantErr(t, "Get", expect(q.Get, want)(), nil)
		}
		tr.want(t, "5 3 9 1")
	})
}

func TestTryCallsSayWhyTheyFail(t *testing.T) {
	q, c := syncshim.NewQueue[int](1), syncshim.NewChannel[int]()
	wantErr(t, "TryGet", errorOf(q.TryGet()), syncshim.ErrEmpty)
	wantErr(t, "TryPeek", errorOf(q.TryPeek()), syncshim.ErrEmpty)
	wantErr(t, "TrySelect", errorOf(syncshim.TrySelect(q.Into(nil))), syncshim.ErrEmpty)
	wantErr(t, "TryPut", q.TryPut(1), nil)
	wantErr(t, "TryPut when full", q.TryPut(2), syncshim.ErrFull)
	wantErr(t, "TryPut with no getter", c.TryPut(2), syncshim.ErrFull)
	q.Close()
	wantErr(t, "TryPut when closed", q.TryPut(2), syncshim.ErrClosed)
	wantErr(t, "TryGet of what is left", expect(q.TryGet, 1)(), nil)
	wantErr(t, "TryGet when drained", errorOf(q.TryGet()), syncshim.ErrClosed)
}

func TestPeekWaitsInLineWithGetters(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		var q syncshim.Queue[int]
		tr.start("peek1", expect(q.Peek, 1))
		tr.start("get", expect(q.Get, 1))
		tr.start("peek2", expect(q.Peek, 2))
		_, _ = q.Put(1), q.Put(2)
		tr.want(t, "peek1 get peek2")
		wantEqual(t, "Len", q.Len(), 1)
	})
}

func TestJoinCountsEveryAcceptedItem(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		q := syncshim.NewQueue[int](1)
		tr.start("get", expect(q.Get, 1))
		_, _ = q.Put(1), q.Put(2)
		tr.start("put", func() error { return q.Put(3) })
		tr.start("refused", func() error { return q.Put(4) }).Kill()
		tr.start("join", q.Join)
		wantErr(t, "Get", expect(q.Get, 2)(), nil)
		q.Close()
		q.TaskDone()
		q.TaskDone()
		tr.want(t, "get refused:killed put")
		q.TaskDone()
		tr.want(t, "join")
	})
}

func TestRangeReportsCancellationAndMayBeLeft(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		var c syncshim.Channel[int]
		tr.start("1", func() error { return c.Put(1) })
		tr.start("2", func() error { return c.Put(2) })
		for range c.All() {
			break
		}
		wantEqual(t, "Balance", c.Balance(), 1)
		var items []int
		var last error
		_ = greenlet.Timeout(time.Second, func() error {
			for item, err := range c.All() {
				items, last = append(items, item), err
			}
			return nil
		})
		wantEqual(t, "items", fmt.Sprint(items), "[2 0]")
		wantErr(t, "the last pair", last, hub.ErrTimeout)
		wantEqual(t, "Balance", c.Balance(), 0)
	})
}

func TestSelectTakesFromExactlyOne(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var (
			tr      trace
			numbers syncshim.Queue[int]
			words   syncshim.Channel[string]
			number  int
			word    string
		)
		cases := []syncshim.Case{nil, numbers.Into(&number), words.Into(&word), words.Into(&word)}
		choose := func() (int, error) { return syncshim.Select(cases...) }
		tr.start("select", expect(choose, 2))
		wantErr(t, "the first put", words.TryPut("one"), nil)
		wantErr(t, "a second put", words.TryPut("two"), syncshim.ErrFull)
		_ = numbers.Put(3)
		tr.want(t, "select")
		wantEqual(t, "destinations", fmt.Sprintf("%d %s", number, word), "0 one")
		wantEqual(t, "places left", numbers.Waiting()+words.Waiting(), 0)

		words.Close()
		wantErr(t, "the first ready case", expect(choose, 1)(), nil)
		chosen, err := choose()
		wantEqual(t, "the closed case", chosen, 2)
		wantErr(t, "its error", err, syncshim.ErrClosed)
		wantEqual(t, "destinations", fmt.Sprintf("%d %s", number, word), "3 one")
	})
}

func TestPrioritiesOfEveryOrderedKind(t *testing.T) {
	wantKeyOrder(t, time.Hour, math.MaxInt64, -1, 0, math.MinInt64)
	wantKeyOrder[uint64](t, math.MaxUint64, 1<<63, 1<<63-1, 0, 1)
	wantKeyOrder(t, 0.5, math.Inf(1), 0, math.Copysign(0, -1), -0.25, -3, math.Inf(-1), math.NaN(), 0.25)
	wantKeyOrder(t, "b", "ab", "", "a", "b")
}

func wantKeyOrder[P cmp.Ordered](t *testing.T, keys ...P) {
	t.Helper()
	q := syncshim.NewPriorityQueue(0, func(i int) P { return keys[i] })
	var want []int
	for i := range keys {
		wantErr(t, "TryPut", q.TryPut(i), nil)
		want = append(want, i)
	}
	slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	for _, i := range want {
		wantErr(t, fmt.Sprint("TryGet among ", keys), expect(q.TryGet, i)(), nil)
	}
	allocs := testing.AllocsPerRun(10, func() { _ = q.TryPut(0); _, _ = q.TryGet() })
	wantEqual(t, "allocations", allocs, 0)
}

func TestOnlyBlockingCallsYieldWhenClosed(t *testing.T) {
	inHub(t, func(t *testing.T) {
		q, c := syncshim.NewQueue[int](0), syncshim.NewChannel[int]()
		q.Close()
		c.Close()
		for _, call := range []struct {
			name          string
			blocking, try func() error
		}{
			{"Queue.Get", expect(q.Get, 0), expect(q.TryGet, 0)},
			{"Queue.Peek", expect(q.Peek, 0), expect(q.TryPeek, 0)},
			{"Queue.Put", func() error { return q.Put(0) }, func() error { return q.TryPut(0) }},
			{"Channel.Get", expect(c.Get, 0), expect(c.TryGet, 0)},
			{"Channel.Put", func() error { return c.Put(0) }, func() error { return c.TryPut(0) }},
			{
				"Select",
				func() error { return errorOf(syncshim.Select(q.Into(nil))) },
				func() error { return errorOf(syncshim.TrySelect(q.Into(nil))) },
			},
		} {
			for _, killed := range []bool{false, true} {
				caller := greenlet.Spawn(func() error {
					if killed {
						greenlet.Current().Kill()
					}
					switched := false
					greenlet.Spawn(func() error { switched = true; _ = q.Len(); return nil }) // Len needs the lock free
					wantErr(t, call.name, call.try(), syncshim.ErrClosed)
					wantEqual(t, "switched in the Try form of "+call.name, switched, false)
					wantErr(t, call.name, call.blocking(), syncshim.ErrClosed)
					wantEqual(t, "switched in "+call.name, switched, true)
					return nil
				})
				wantErr(t, "Wait", caller.Wait(), nil)
			}
		}
	})
}
