package timerheap

import (
	"cmp"
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A fixed seed makes runs repeat; -rapid.seed=0 picks a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestTimerHeapMatchesSortedSlice(t *testing.T) {
	type armedTimer struct {
		id   int
		when time.Duration
	}
	rapid.Check(t, func(t *rapid.T) {
		var heap Heap
		var model []armedTimer // by deadline, then by arming
		var rung []int
		timers := make([]Timer, 64)
		for id := range timers {
			timers[id].Alarm = alarmFunc(func() { rung = append(rung, id) })
		}
		ids := rapid.IntRange(0, len(timers)-1)
		instants := rapid.Map(rapid.IntRange(0, 30), func(n int) time.Duration { return time.Duration(n) })
		disarm := func(id int) bool {
			before := len(model)
			model = slices.DeleteFunc(model, func(a armedTimer) bool { return a.id == id })
			return len(model) < before
		}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				for _, id := range rapid.SliceOfN(ids, 1, 30).Draw(t, "ids") {
					when := instants.Draw(t, "when")
					if got, want := heap.Set(&timers[id], when), disarm(id); got != want {
						t.Fatalf("set = %v, want %v", got, want)
					}
					model = append(model, armedTimer{id, when})
				}
				slices.SortStableFunc(model, func(a, b armedTimer) int { return cmp.Compare(a.when, b.when) })
			},
			"stop": func(t *rapid.T) {
				id := ids.Draw(t, "id")
				if got, want := heap.Stop(&timers[id]), disarm(id); got != want {
					t.Fatalf("stop = %v, want %v", got, want)
				}
			},
			"fire": func(t *rapid.T) {
				now := instants.Draw(t, "now")
				var want []int
				for ; len(model) > 0 && model[0].when <= now; model = model[1:] {
					want = append(want, model[0].id)
				}
				rung = nil
				heap.Fire(now)
				if !slices.Equal(rung, want) {
					t.Fatalf("rang %v, want %v", rung, want)
				}
			},
			"": func(t *rapid.T) {
				if when, ok := heap.Earliest(); ok != (len(model) > 0) || ok && when != model[0].when {
					t.Fatalf("earliest = %v, %v with %v armed", when, ok, model)
				}
			},
		})
	})
}

func TestClosedTimerHeapNeverRings(t *testing.T) {
	var heap Heap
	Alarm := alarmFunc(func() { t.Error("a timer rang") })
	before, after := Timer{Alarm: Alarm}, Timer{Alarm: Alarm}
	heap.Set(&before, 1)
	heap.Close()
	heap.Set(&after, 1)
	heap.Fire(2)
	if heap.Stop(&before) || heap.Stop(&after) {
		t.Error("a timer is still armed")
	}
}

type alarmFunc func()

func (f alarmFunc) Ring() { f() }
