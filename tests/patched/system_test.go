//go:build linux

package patched

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestSignals(t *testing.T) {
	green(t, func() {
		caught := make(chan os.Signal, 1)
		for range 20 {
			equal(t, "Notify switches", switches(func() { signal.Notify(caught, syscall.SIGUSR1) }), false)
			check(syscall.Kill(os.Getpid(), syscall.SIGUSR1))
			equal[os.Signal](t, "signal", <-caught, syscall.SIGUSR1)
			equal(t, "Stop switches", switches(func() { signal.Stop(caught) }), false)
		}
	})
}

func TestProfilerAndTracer(t *testing.T) {
	green(t, func() {
		var profile, events, flight bytes.Buffer
		recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
		check(pprof.StartCPUProfile(&profile))
		check(trace.Start(&events))
		check(recorder.Start())
		for _, wait := range waits {
			wait(runtime.GC)
		}
		must(recorder.WriteTo(&flight))
		recorder.Stop()
		trace.Stop()
		pprof.StopCPUProfile()
		if profile.Len() == 0 || events.Len() == 0 || flight.Len() == 0 {
			t.Errorf("got %d, %d and %d bytes", profile.Len(), events.Len(), flight.Len())
		}
	})
}

func TestCmdWaitLetsItsCopiersRun(t *testing.T) {
	green(t, func() {
		input := strings.Repeat("x", 1<<18)
		cat := exec.Command(testkit.NeedProgram(t, "cat"))
		cat.Stdin = strings.NewReader(input)
		equal(t, "bytes copied", len(must(cat.Output())), len(input))
	})
}

// A greenlet that waited for the descriptor's lock may find that the room or the
// data which it saw has gone.
func TestBlockingPipeSharedByGreenlets(t *testing.T) {
	green(t, func() {
		r, w := pipe(t, true)
		var readers, writers sync.WaitGroup
		sent, received := 0, 0
		for _, size := range []int{1, 100, 4096, 1 << 17} {
			writers.Go(func() {
				for range 50 {
					n := must(w.Write(make([]byte, size)))
					sent += n
					runtime.Gosched()
				}
			})
			readers.Go(func() {
				n := must(io.Copy(io.Discard, r))
				received += int(n)
			})
		}
		writers.Wait()
		check(w.Close())
		readers.Wait()
		equal(t, "bytes", received, sent)
	})
}

func TestSocketsAreServedOnABusyHub(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		echoed, done := int64(0), false
		go func() { echoed, done = must(io.Copy(struct{ io.Writer }{far}, io.LimitReader(far, 100))), true }()
		go func() {
			for range 100 {
				must(near.Write([]byte{1}))
				_, _ = near.Read(make([]byte, 1)) // the last may outlive the socket
			}
		}()
		for !done {
			runtime.Gosched()
		}
		equal(t, "bytes", echoed, 100)
	})
}

func TestSynctestBubbleRunsBesideTheHub(t *testing.T) {
	green(t, func() {
		slept := make(chan time.Duration, 1)
		equal(t, "switches", switches(func() {
			synctest.Test(t, func(t *testing.T) {
				equal(t, "hub", hub.Current(), nil)
				start := time.Now()
				time.Sleep(time.Hour)
				synctest.Wait()
				slept <- time.Since(start)
			})
		}), true)
		equal(t, "virtual time", <-slept, time.Hour)
	})
}
