package main

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEveryClientIsGreeted(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(&out); err != nil {
			t.Fatal(err)
		}
		if want := "1000 clients each slept 100ms and were greeted"; !strings.HasPrefix(out.String(), want) {
			t.Errorf("printed %q, want it to begin %q", out.String(), want)
		}
	})
}
