package testkit

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// Await polls until holds is true, and fails t if that takes as long as a hang. It sleeps
// natively, so in an unpatched hub no other greenlet runs meanwhile.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(hangLimit)
	for !holds() {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// AwaitBlocked waits until some goroutine is blocked, with each of the texts in its
// traceback. A text may be a function's name, or a state such as "[sync.Mutex.Lock".
func AwaitBlocked(t testing.TB, texts ...string) {
	t.Helper()
	Await(t, "a goroutine is blocked in "+strings.Join(texts, " and "), func() bool {
		for goroutine := range strings.SplitSeq(allStacks(), "\n\n") {
			if isBlocked(goroutine) && containsAll(goroutine, texts) {
				return true
			}
		}
		return false
	})
}

// HasGoroutine reports whether some goroutine has each of the texts in its traceback.
func HasGoroutine(texts ...string) bool {
	for goroutine := range strings.SplitSeq(allStacks(), "\n\n") {
		if containsAll(goroutine, texts) {
			return true
		}
	}
	return false
}

func allStacks() string {
	for size := 1 << 16; ; size *= 2 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			return string(buffer[:n])
		}
	}
}

func isBlocked(traceback string) bool {
	header, _, _ := strings.Cut(traceback, "\n")
	return !strings.Contains(header, "[running") && !strings.Contains(header, "[runnable")
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
