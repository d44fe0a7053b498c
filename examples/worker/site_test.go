//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// A site is what fetch jobs fetch, and so a witness that owes nothing to the
// workers or to Redis. Pages under /gated/ wait until it is opened, and those
// under /flaky/ fail twice.
type site struct {
	url  string
	gate chan struct{}

	mu    sync.Mutex
	pages map[string]page // by URL
}

type page struct {
	requests             []time.Time
	abandoned, completed int
}

func (p page) waiting() bool { return len(p.requests) > p.abandoned+p.completed }

func newSite(t *testing.T) *site {
	s := &site{gate: make(chan struct{}), pages: map[string]page{}}
	server := httptest.NewUnstartedServer(s)
	s.url = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	url := s.url + r.URL.Path
	s.update(url, func(p *page) { p.requests = append(p.requests, time.Now()) })
	if strings.HasPrefix(r.URL.Path, "/flaky/") && len(s.page(url).requests) <= 2 {
		s.update(url, func(p *page) { p.abandoned++ })
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/gated/") {
		select {
		case <-s.gate:
		case <-r.Context().Done():
			s.update(url, func(p *page) { p.abandoned++ })
			return
		}
	}
	s.update(url, func(p *page) { p.completed++ }) // before the worker can know
}

func (s *site) open() { close(s.gate) }

func (s *site) update(url string, change func(*page)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.pages[url]
	change(&p)
	s.pages[url] = p
}

func (s *site) page(url string) page {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pages[url]
}

// awaitRequest waits until a worker is held at the gate for url.
func (s *site) awaitRequest(t *testing.T, url string) {
	t.Helper()
	eventually(t, "a request for "+url, func() bool { return s.page(url).waiting() })
}
