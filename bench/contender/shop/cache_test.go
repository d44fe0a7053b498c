package main

import (
	"testing"

	"github.com/greenhub/greenhub/bench/contender/site"
)

func TestCacheKeepsTheNewest(t *testing.T) {
	c := &locked{cache: newRecent(2)}
	for _, id := range []string{"a", "b", "c"} {
		c.put(site.Receipt{ID: id})
	}
	for id, want := range map[string]string{"a": "", "b": "b", "c": "c"} {
		if got, ok := c.get(id); got.ID != want || ok != (want != "") {
			t.Errorf("%s gives %+v, %v; want the ID %q", id, got, ok, want)
		}
	}
}
