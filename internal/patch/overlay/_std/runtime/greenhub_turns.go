package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// GreenTurns tells a connection's requests from its other writes. A write is a request if
// the last writer went on to read, and nobody is reading now. Any goroutine may use it.
type GreenTurns struct {
	writer atomic.Int64 // the ID of the last writer, zero if none, or greenWriterHasRead
}

const greenWriterHasRead = -1

// NoteRead records that the caller is about to read.
func (t *GreenTurns) NoteRead() {
	if t.writer.Load() == greenID() {
		t.writer.Store(greenWriterHasRead)
	}
}

// BeginRead is NoteRead, and returns the kill or timeout that refuses the read, if any.
func (t *GreenTurns) BeginRead() error {
	t.NoteRead()
	if m := greenSwitching(); m != nil {
		return m.hub.host.BeginRead(unsafe.Pointer(t))
	}
	return nil
}

// BeginWrite returns the kill or timeout that refuses a write, or else records the write.
func (t *GreenTurns) BeginWrite(beingRead bool) error {
	last := t.writer.Load()
	if m := greenSwitching(); m != nil {
		var err error
		if m.admitted {
			m.hub.host.ContinueWrite(unsafe.Pointer(t))
		} else {
			request := last == greenWriterHasRead && !beingRead
			err = m.hub.host.BeginWrite(unsafe.Pointer(t), request)
		}
		if err != nil {
			return err
		}
	}
	if id := greenID(); last != id {
		t.writer.Store(id)
	}
	return nil
}

// GreenAdmitWrites says whether the caller's writes are parts of one that has begun in a higher
// layer, and so must not be refused. It returns what was said before.
func GreenAdmitWrites(admitted bool) (was bool) {
	if m := getg().green; m != nil {
		was = m.admitted
		m.admitted = admitted
	}
	return was
}

// GreenBeginPeek returns the kill or timeout that refuses a raw read, if any.
func GreenBeginPeek() error {
	if m := greenSwitching(); m != nil {
		return m.hub.host.BeginPeek()
	}
	return nil
}

// GreenBeginDial returns the kill or timeout that refuses a connect or its lookup, if any.
func GreenBeginDial() error {
	if m := greenSwitching(); m != nil {
		return m.hub.host.BeginDial()
	}
	return nil
}

// GreenEndWrite follows a greenlet's write, and yields if that is the last of a long run.
func GreenEndWrite() { getg().green.hub.host.EndWrite() }
