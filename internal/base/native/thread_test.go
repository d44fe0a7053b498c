package native

import (
	"runtime"
	"testing"
)

func TestLockedToThreadAgreesWithTheTraceback(t *testing.T) {
	if ownRecord() != nil && lockWord() < 0 {
		t.Errorf("the locked thread was not found in a goroutine's record on %s", runtime.Version())
	}
	check := func(want bool) {
		t.Helper()
		if got, told := LockedToThread(), tracebackSaysLocked(); got != want || told != want {
			t.Errorf("LockedToThread is %v and the traceback says %v, want %v", got, told, want)
		}
	}
	check(false)
	runtime.LockOSThread()
	check(true)
	runtime.LockOSThread()
	runtime.UnlockOSThread()
	check(true)
	runtime.UnlockOSThread()
	check(false)
}

func BenchmarkLockedToThread(b *testing.B) {
	for name, locked := range map[string]func() bool{"record": LockedToThread, "traceback": tracebackSaysLocked} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				locked()
			}
		})
	}
}
