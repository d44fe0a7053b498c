package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

// demo downloads from a server in the same hub.
func demo(d downloader) error {
	return withServer(http.HandlerFunc(serveSlowly), func(base string) error {
		var urls []string
		for _, page := range strings.Fields("1h 300ms 200ms missing 100ms 50ms 0s") {
			urls = append(urls, base+"/"+page)
		}
		_, err := d.fetchAll(urls)
		return err
	})
}

// serveSlowly answers after the delay that the path names.
func serveSlowly(w http.ResponseWriter, req *http.Request) {
	delay, err := time.ParseDuration(strings.TrimPrefix(req.URL.Path, "/"))
	if err != nil {
		http.NotFound(w, req)
		return
	}
	wait := func() error { return timeshim.Sleep(delay) }
	if greenlet.WithContext(req.Context(), wait) != nil { // it fails when the client gives up
		http.Error(w, "the download was cancelled", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write(make([]byte, 100_000))
}

// withServer serves handler on loopback for as long as fn runs.
func withServer(handler http.Handler, fn func(base string) error) error {
	listener, err := netshim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	srv := &server.HTTP{Handler: handler}
	return greenlet.Scope(func(group *greenlet.Group) error {
		defer group.Kill()
		group.Spawn(func() error { return srv.Serve(listener) })
		return fn("http://" + listener.Addr().String())
	})
}
