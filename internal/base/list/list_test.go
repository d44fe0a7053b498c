package list

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A fixed seed makes runs repeat; -rapid.seed=0 picks a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestListMatchesSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, nodes := new(List[int]), make([]Node[int], 8)
		var model []int
		pick := rapid.IntRange(0, len(nodes)-1)
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				if i := pick.Draw(t, "node"); !slices.Contains(model, i) {
					nodes[i].Value = i
					l.PushBack(&nodes[i])
					model = append(model, i)
				}
			},
			"remove, listed or not": func(t *rapid.T) {
				i := pick.Draw(t, "node")
				l.Remove(&nodes[i])
				model = slices.DeleteFunc(model, func(v int) bool { return v == i })
			},
			"move": func(*rapid.T) {
				moved := *l
				*l, l = List[int]{}, &moved
			},
			"": func(t *rapid.T) {
				if got := slices.Collect(l.All()); !slices.Equal(got, model) {
					t.Fatalf("list holds %v, want %v", got, model)
				}
				var front *Node[int]
				for first := range l.All() {
					front = &nodes[first]
					break
				}
				if l.Front() != front {
					t.Fatalf("Front = %v, want %v", l.Front(), front)
				}
			},
		})
	})
}
