//go:build linux

package patched

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// stuckReports is a slog.Handler that passes on the reports of stuck greenlets, a line each.
type stuckReports struct {
	slog.Handler
	lines chan string
}

func (stuckReports) Enabled(context.Context, slog.Level) bool { return true }

func (h stuckReports) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for attr := range record.Attrs {
		if attr.Key != "stack" {
			line += " " + attr.String()
		}
	}
	if strings.Contains(line, "is still waiting") {
		h.lines <- line
	}
	return nil
}

func captureStuckReports(t *testing.T) chan string {
	before, lines := slog.Default(), make(chan string, 2000)
	slog.SetDefault(slog.New(stuckReports{slog.DiscardHandler, lines}))
	t.Cleanup(func() { slog.SetDefault(before) })
	return lines
}

// nextLine returns the file:line after its caller's.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprint(file, ":", line+1)
}

func TestStuckGreenletsAreReportedOnceForEachLine(t *testing.T) {
	for name, opts := range map[string][]hub.Option{"real": nil, "virtual": {hub.WithClock(hubtest.NewClock())}} {
		t.Run(name, func(t *testing.T) {
			lines := captureStuckReports(t)
			green(t, func() {
				release, ticker := make(chan struct{}), time.NewTicker(moment)
				defer ticker.Stop()
				reader, writer := io.Pipe()
				var atChannel, atTicker, atLibrary string
				var all []*greenlet.Greenlet
				spawn := func(fn func()) { all = append(all, greenlet.Spawn(func() error { fn(); return nil })) }
				for range 1000 {
					spawn(func() {
						atChannel = nextLine()
						<-release
					})
				}
				released := false
				spawn(func() {
					atTicker = nextLine()
					for range ticker.C {
						if released {
							return
						}
					}
				})
				spawn(func() {
					atLibrary = nextLine()
					_, _ = reader.Read(make([]byte, 1))
				})
				spawn(func() { _ = greenlet.Shield(func() error { <-release; return nil }) })
				runtime.Gosched()
				start := timeshim.Now()
				killed := all
				spawn(func() { <-release })
				for _, g := range killed {
					g.Kill()
				}

				text := <-lines + "\n" + <-lines + "\n" + <-lines
				contains(t, text,
					"(greenlet killed) and is still waiting in chan receive at "+atChannel+" cure=wait in a select",
					atTicker+" cure=wait in a select",
					"select inside io.(*PipeReader).Read at "+atLibrary+" cure=pass greenlet.Context() to io.(*PipeReader).Read")
				equal(t, "the hub's clock has moved", timeshim.Now().After(start), name == "real")
				released = true
				close(release)
				check(writer.Close())
				for _, g := range all {
					check(g.Join())
				}
			}, opts...)
			equal(t, "further reports", len(lines), 0)
		})
	}
}

func TestDumpAndShutdownGiveTheLineAndTheCure(t *testing.T) {
	needPatch(t)
	var mu sync.Mutex
	var group sync.WaitGroup
	err := hub.Run(func() error {
		done := false
		mu.Lock()
		group.Add(1)
		waits := []struct {
			cure string
			wait func()
		}{
			{"syncshim.Semaphore", func() { mu.Lock(); defer mu.Unlock() }},
			{"greenlet.Scope", func() { group.Wait() }},
			{"timeshim.Sleep", func() {
				for !done {
					time.Sleep(moment)
				}
			}},
		}
		for _, w := range waits {
			g := greenlet.Spawn(func() error { w.wait(); return nil })
			check(greenlet.Yield())
			before := time.Now()
			g.KillCause(errors.New("no longer wanted"))
			infos := hub.Current().Dump().Greenlets
			info := infos[len(infos)-1]
			equal(t, "why", info.Cancelled, "greenlet killed: no longer wanted")
			equal(t, "cancelled since the kill", !info.CancelledSince.Before(before) && time.Since(info.CancelledSince) >= 0, true)
			contains(t, info.Location, "stuck_test.go:")
			contains(t, info.Cure, w.cure)
			equal(t, "the library's call", info.Call, "")
		}
		done = true
		mu.Unlock()
		group.Done()
		for range 3 {
			greenlet.Spawn(stuckForGood)
		}
		return greenlet.Yield()
	}, hub.WithGrace(100*moment))
	matches(t, err, hub.ErrShutdownTimeout)
	contains(t, fmt.Sprint(err), " and 2 more: waiting in select (no cases) at ", "life_test.go:", "greenlet.Context().Done()")
}
