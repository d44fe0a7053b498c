package hub_test

import (
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
)

func TestSignalsDoNotDisturbSleep(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	var stop atomic.Bool
	var signaller sync.WaitGroup
	defer signaller.Wait()
	defer stop.Store(true)
	signaller.Go(func() {
		for ; !stop.Load(); time.Sleep(time.Millisecond) {
			// The hub may sleep on any thread. Go takes SIGURG for a harmless hint.
			threads, err := os.ReadDir("/proc/self/task")
			wantErr(t, err, nil)
			for _, thread := range threads {
				id, _ := strconv.Atoi(thread.Name())
				_ = syscall.Tgkill(os.Getpid(), id, syscall.SIGURG) // the thread may have ended
			}
		}
	})
	testkit.Run(t, func(t *testing.T) { sleepAtLeast(t, 100*time.Millisecond) })
}
