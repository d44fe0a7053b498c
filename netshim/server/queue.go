package server

import (
	"context"
	"net/http"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/syncshim"
)

// A queue enforces HTTP.Limit. A request holds a slot while its handler runs, and a place while
// it waits for a slot.
type queue struct {
	slots      *syncshim.Semaphore
	maxWaiting int // How many requests may wait. Zero means any number.

	mu      native.Mutex      // It guards the fields below, and those of every place.
	waiting int               // How many places are taken.
	hungUp  list.List[*place] // The places whose clients have stopped sending, oldest first.
}

// A place is one request's share of the queue.
type place struct {
	node      list.Node[*place]
	cancel    func(error) // It ends the request's wait, and is set while the place is in hungUp.
	displaced bool        // A newcomer has taken the place over.
}

// enter reports whether there is a place for a newcomer. A full queue takes the oldest place in
// hungUp and gives it to the newcomer, since most clients that have stopped sending have left.
func (q *queue) enter() bool {
	q.mu.Lock()
	if q.maxWaiting == 0 || q.waiting < q.maxWaiting {
		q.waiting++
		q.mu.Unlock()
		return true
	}
	oldest := q.hungUp.Front()
	if oldest == nil {
		q.mu.Unlock()
		return false
	}
	q.hungUp.Remove(oldest)
	p := oldest.Value
	p.displaced = true
	q.mu.Unlock()
	p.cancel(context.Canceled)
	return true
}

// leave gives p up, unless a newcomer has it.
func (q *queue) leave(p *place) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.displaced {
		return
	}
	q.waiting--
	if p.cancel != nil {
		q.hungUp.Remove(&p.node)
	}
}

// awaitAfterHangup waits for a slot for a request whose client has stopped sending.
// It fails if a newcomer takes p over meanwhile.
func (q *queue) awaitAfterHangup(p *place) error {
	return core.WithCancel(func(cancel func(error)) error {
		q.mu.Lock()
		p.cancel = cancel
		p.node.Value = p
		q.hungUp.PushBack(&p.node)
		q.mu.Unlock()
		return q.slots.Acquire()
	})
}

// limit has each request wait for a slot, which it keeps until it ends or is hijacked.
// A nil queue sets no limit.
func (q *queue) limit(h http.Handler) http.Handler {
	if q == nil {
		return h
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gotSlot := q.slots.TryAcquire() || q.await(w, r)
		if !gotSlot {
			if core.Current().Cancelled() == nil { // Otherwise whoever cancelled the request answers.
				answerUnavailable(w)
			}
			return
		}
		answer := r.Context().Value(h1.AnswerKey{}).(*h1.Answer)
		answer.HoldSlot(q.slots)
		defer answer.ReleaseSlot()
		defer native.Reenter()
		h.ServeHTTP(w, r)
	})
}

// await reports whether r got a slot. It gets none if the queue is full or its client has gone.
func (q *queue) await(w http.ResponseWriter, r *http.Request) bool {
	if !q.enter() {
		return false
	}
	p := new(place)
	defer q.leave(p)
	conn := h1.ConnOf(w)
	if conn == nil {
		// This is HTTP/2, which ends the context only once the client can read no answer.
		return core.WithContext(r.Context(), q.slots.Acquire) == nil
	}
	if conn.UntilHangup(q.slots.Acquire) != nil {
		if core.Current().Cancelled() != nil || conn.Gone() {
			return false
		}
		// The client has either half-closed and still wants its answer, or left: TCP shows no
		// difference. So wait again, behind the requests whose clients are known to be there.
		if q.awaitAfterHangup(p) != nil {
			return false
		}
	}
	if conn.Gone() {
		q.slots.Release()
		return false
	}
	return true
}

func answerUnavailable(w http.ResponseWriter) {
	http.Error(w, http.StatusText(http.StatusServiceUnavailable), http.StatusServiceUnavailable)
}
