//go:build linux

package patched

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
)

func TestDumpListsGoStatements(t *testing.T) {
	green(t, func() {
		release := make(chan struct{})
		defer close(release)
		go func() { <-release }()
		runtime.Gosched()
		dump := hub.Current().Dump()
		equal(t, "greenlets", dump.Stats.Greenlets, 2)
		equal(t, "main", dump.Greenlets[0].State, "running")
		g := dump.Greenlets[1]
		equal(t, "wait", g.State+" in "+g.Reason, "waiting in chan receive")
		equal(t, "has its stack", strings.Contains(g.Stack, "dump_test.go"), true)
	})
}

func TestStallInAGoStatementIsReported(t *testing.T) {
	var reported atomic.Bool
	green(t, func() {
		done := make(chan struct{})
		go func() {
			defer close(done)
			for !reported.Load() {
			}
		}()
		<-done
	}, hub.WithStallThreshold(10*time.Millisecond), hub.WithStallHook(func(s hub.Stall) {
		reported.CompareAndSwap(false, s.ID == 2 && !s.Blocked && strings.Contains(s.Location, "dump_test.go"))
	}))
}
