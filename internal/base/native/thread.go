package native

import (
	"bytes"
	"runtime"
	"slices"
	"sync"
)

// The runtime tells whether a goroutine is locked to its thread only in a traceback, which takes
// as long as parsing an HTTP request. Its record of the goroutine has a word that says the same.

// recordWords is how much of that record is searched. Every supported runtime's is longer.
const recordWords = 40

// A record is the beginning of the runtime's record of a goroutine.
type record [recordWords]uintptr

// LockedToThread reports whether the caller is under [runtime.LockOSThread].
func LockedToThread() bool {
	if word := lockWord(); word >= 0 {
		return ownRecord()[word] != 0
	}
	return tracebackSaysLocked()
}

// lockWord returns the place in a record of the locked thread, or -1 if that is not known.
var lockWord = sync.OnceValue(func() (word int) {
	if ownRecord() == nil {
		return -1
	}
	found := make(Signal)
	Hide()
	go func() { // a new goroutine is not locked, as the caller may be
		defer close(found)
		word = findLockWord()
	}()
	Reveal()
	found.Wait()
	return word
})

// findLockWord looks for the one word that holds the caller's thread while it is locked, and zero
// before and after. Another word holds the thread of any goroutine that is running.
func findLockWord() int {
	before := *ownRecord()
	runtime.LockOSThread()
	locked := *ownRecord()
	runtime.UnlockOSThread()
	after := *ownRecord()
	var candidates []int
	for i, value := range locked {
		onlyWhileLocked := before[i] == 0 && value != 0 && after[i] == 0
		if onlyWhileLocked && slices.Index(locked[:], value) < i {
			candidates = append(candidates, i)
		}
	}
	if len(candidates) != 1 {
		return -1
	}
	return candidates[0]
}

func tracebackSaysLocked() bool {
	var buf [256]byte
	header, _, _ := bytes.Cut(buf[:runtime.Stack(buf[:], false)], []byte("\n"))
	return bytes.Contains(header, []byte(", locked to thread"))
}
