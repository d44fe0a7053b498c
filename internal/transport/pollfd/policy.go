//go:build unix

package pollfd

import (
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

// writePolicy says when a Write that the kernel can take at once may switch. Nothing
// can tell whether a writer holds a native lock, which the next greenlet would wait
// for with the baton, so Writes are batched only where such a lock is unlikely.
type writePolicy uint8

const (
	fairWrites     writePolicy = iota // when its greenlet has made many calls in a row
	batchedReplies                    // also to join a batch, if exchanges allows it
	batchedWrites                     // also to join a batch
	promptWrites                      // never
)

// provingRun is how many replies in a row go out at once before the next may be batched.
const provingRun = 8

// exchanges follows the use of a connection under batchedReplies.
type exchanges struct {
	user     user  // the only one so far; zero before the first call
	run      uint8 // Writes in a row that each answered a Read, up to provingRun
	answered bool  // nothing has been read since the latest Write
}

// user names a greenlet without keeping it, and so its sockets, reachable. It takes both
// numbers, as coroutines are reused and each hub counts its own greenlets.
type user struct{ goroutine, greenlet uint32 }

// BatchReplies lets a Write that answers a Read join a batch, for as long as one greenlet
// alone uses fd. It must come before any other call.
func (fd *FD) BatchReplies() {
	fd.exchanges.answered = true
	fd.writes.Store(uint32(batchedReplies))
}

// BatchWrites says whether any Write may park until its hub sends a batch. Once it is
// turned off, a Write that the kernel can take at once does not switch at all.
func (fd *FD) BatchWrites(on bool) {
	policy := promptWrites
	if on {
		policy = batchedWrites
	}
	fd.writes.Store(uint32(policy))
}

func (fd *FD) writePolicy() writePolicy { return writePolicy(fd.writes.Load()) }

func (fd *FD) stopBatchingReplies() {
	fd.writes.CompareAndSwap(uint32(batchedReplies), uint32(fairWrites))
}

// noteUser stops the batching of replies unless t is a greenlet, and fd's only user.
func (fd *FD) noteUser(t *core.Task) {
	if fd.writePolicy() != batchedReplies {
		return
	}
	if t.IsGreenlet() {
		caller := user{uint32(native.ID()), uint32(t.ID())}
		if known := &fd.exchanges.user; *known == caller || *known == (user{}) {
			*known = caller
			return
		}
	}
	fd.stopBatchingReplies()
}

// noteWrite reports whether p continues a run of replies that is long enough to trust.
func (fd *FD) noteWrite(p []byte) (proven bool) {
	e := &fd.exchanges
	switch {
	case isTLSHello(p): // crypto/tls writes under a lock that its Read and Close take
		fd.stopBatchingReplies()
	case e.answered:
		e.run = 0
	case e.run < provingRun:
		e.run++
	default:
		proven = true
	}
	e.answered = true
	return proven
}

// isTLSHello reports whether p starts as a ClientHello or ServerHello record does.
func isTLSHello(p []byte) bool {
	const handshake, major, clientHello, serverHello = 22, 3, 1, 2
	return len(p) > 5 && p[0] == handshake && p[1] == major && (p[5] == clientHello || p[5] == serverHello)
}
