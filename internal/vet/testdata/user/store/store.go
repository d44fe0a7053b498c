// Package store is a helper with no greenlet code of its own.
package store

import (
	"net/http"
	"sync"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

func Load() error { return retry() }

func retry() error {
	time.Sleep(1)
	return nil
}

func Excused() {
	time.Sleep(1) //greenhub:ignore too short to matter
}

func Background()  { go retry() }
func Fetch()       { http.Get("") }
func Pause() error { return greenlet.Yield() }

type Queue[T any] struct {
	mu    sync.Mutex
	items chan T
}

func (q *Queue[T]) Next() T { return <-q.items }

func (q *Queue[T]) Flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	Pause()
}

func Each(fn func())        { fn() }
func Start(fn func() error) { hub.Run(fn) }

type Service struct{ OnStart func() error }

func (s *Service) Run() error { return hub.Run(s.OnStart) }

func Register(mux *http.ServeMux) {
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { Load() })
}

func Routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { Load() })
	return mux
}
