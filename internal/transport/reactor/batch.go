package reactor

const (
	// batchRoom is how much one pass may read and copy for its hub's greenlets.
	batchRoom = 128 << 10
	// largestCopy keeps a copy to or from that room cheaper than the wake-up it saves.
	largestCopy = 16 << 10
	// mostSenders bounds the memory that a burst leaves behind.
	mostSenders = 1024
)

// Batch gathers the system calls of one pass over a hub's ready queue. A hand-off
// by channel wakes an idle thread unless one is still awake: again and again if
// system calls come in between, but only once if hand-offs come in a burst.
//
// It belongs to the holder of the hub's baton.
type Batch struct {
	room    []byte // It holds what this pass has read and copied, and has space for more.
	senders []Sender
}

// A Sender has a greenlet that is parked until its data has been sent.
type Sender interface {
	// Send is called with no lock held, and must not block.
	Send(r *Reactor)
}

// EnableBatch gives r a Batch. Its owner must then call EndPass.
func (r *Reactor) EnableBatch() { r.batch = new(Batch) }

// Batch returns nil if r's hub does not batch.
func (r *Reactor) Batch() *Batch { return r.batch }

// ReadRoom offers a Handler space to read size bytes for a parked greenlet. It
// returns nil if the greenlet had better read for itself.
func (r *Reactor) ReadRoom(size int) []byte {
	if r.batch == nil || len(r.events) < 2 {
		return nil
	}
	return r.batch.spare(size)
}

// Copy returns a copy of p that lasts until the pass ends, or nil if there is no room.
func (b *Batch) Copy(p []byte) []byte {
	room := b.spare(len(p))
	n := copy(room, p)
	b.Keep(n)
	return room
}

func (b *Batch) spare(size int) []byte {
	if size > min(largestCopy, batchRoom-len(b.room)) {
		return nil
	}
	if b.room == nil {
		b.room = make([]byte, 0, batchRoom)
	}
	return b.room[len(b.room):][:size]
}

// Keep holds on to the first n bytes of the latest ReadRoom until the pass ends.
func (b *Batch) Keep(n int) { b.room = b.room[:len(b.room)+n] }

// Add has s called when the pass ends.
func (b *Batch) Add(s Sender) { b.senders = append(b.senders, s) }

// Worthwhile reports whether a Write should wait for the end of the pass, given
// how many other jobs are ready.
func (b *Batch) Worthwhile(ready int) bool {
	if b == nil {
		return false
	}
	othersMayJoin := ready+len(b.senders) > 0
	return othersMayJoin && len(b.senders) < mostSenders
}

// EndPass sends what was added. Every greenlet that Dispatch woke must have run.
func (r *Reactor) EndPass() {
	b := r.batch
	for _, s := range b.senders {
		s.Send(r)
	}
	clear(b.senders)
	b.room = b.room[:0]
	b.senders = b.senders[:0]
}
