package main

import (
	"flag"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/monkey"
)

var fail = flag.Bool("fail", false, "make a test fail")

func TestIsAGreenlet(t *testing.T) {
	t.Parallel()
	if !monkey.Patched() || greenlet.Current() == nil {
		t.Error("not a greenlet")
	}
}

func TestFailsOnRequest(t *testing.T) {
	if *fail {
		t.Fatal("as asked")
	}
}
