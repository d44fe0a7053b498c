package server

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/http1"
	"github.com/greenhub/greenhub/syncshim"
)

// A queue is where requests wait under Limit.
type queue struct {
	slots   *syncshim.Semaphore
	most    int64 // that may wait; 0 for any number
	waiting atomic.Int64
}

// limit has each request wait for a slot, which it keeps until it ends or is hijacked.
// A nil queue sets no limit.
func (q *queue) limit(h http.Handler) http.Handler {
	if q == nil {
		return h
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !q.slots.TryAcquire() && !q.await(w, r) {
			if core.Current().Cancelled() == nil { // or else whoever cancelled it answers
				answerUnavailable(w)
			}
			return
		}
		release := sync.OnceFunc(q.slots.Release)
		defer release()
		r.Context().Value(http1.AnswerKey{}).(*http1.Answer).OnHijack(release)
		h.ServeHTTP(w, r)
	})
}

// await reports whether r got a slot. It gets none if the queue is full or its client has gone.
func (q *queue) await(w http.ResponseWriter, r *http.Request) bool {
	place := q.waiting.Add(1)
	defer q.waiting.Add(-1)
	if q.most > 0 && place > q.most {
		return false
	}
	conn := http1.ConnOf(w)
	if conn == nil { // HTTP/2 ends the context only when no answer can be read
		return core.WithContext(r.Context(), q.slots.Acquire) == nil
	}
	if conn.UntilHangup(q.slots.Acquire) != nil {
		if core.Current().Cancelled() != nil || conn.Gone() {
			return false
		}
		// The client has half-closed, or closed in a way that looks the same. Those known to wait go first.
		if q.slots.Acquire() != nil {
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
