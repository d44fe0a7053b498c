package ring

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A fixed seed makes runs repeat; -rapid.seed=0 picks a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestQueueMatchesSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue[int]
		var model []int
		pushed := 0
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				for range rapid.IntRange(1, 20).Draw(t, "count") {
					pushed++
					q.Push(pushed)
					model = append(model, pushed)
				}
			},
			"pop": func(t *rapid.T) {
				for range rapid.IntRange(0, len(model)).Draw(t, "count") {
					if got := q.Pop(); got != model[0] {
						t.Fatalf("Pop = %d, want %d", got, model[0])
					}
					model = model[1:]
				}
			},
			"": func(t *rapid.T) {
				var got []int
				for i := range q.Len() {
					got = append(got, *q.At(i))
				}
				if !slices.Equal(got, model) {
					t.Fatalf("queue holds %v, want %v", got, model)
				}
				if kept := slices.DeleteFunc(slices.Clone(q.slots), func(n int) bool { return n == 0 }); len(kept) != len(model) {
					t.Fatalf("buffer keeps %v alive, want only %v", kept, model)
				}
			},
		})
	})
}

func TestBurstGivesMemoryBack(t *testing.T) {
	const burst = 8 * retained
	var q Queue[int]
	for i := range burst {
		q.Push(i)
	}
	for i := range burst {
		if got := q.Pop(); got != i {
			t.Fatalf("Pop = %d, want %d", got, i)
		}
	}
	if len(q.slots) > retained {
		t.Errorf("empty queue keeps %d slots, want at most %d", len(q.slots), retained)
	}
}
