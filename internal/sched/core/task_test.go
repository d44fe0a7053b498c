package core

import (
	"testing"
	"unsafe"
)

// Every greenlet pays for a Task, so a field that most never use belongs in extras.
func TestTaskStaysInItsSizeClass(t *testing.T) {
	const most = 192
	if size := unsafe.Sizeof(Task{}); size > most {
		t.Errorf("a Task takes %d bytes, want at most %d", size, most)
	}
}
