//go:build linux

package patched

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubdebug"
	"github.com/greenhub/greenhub/internal/base/native"
)

const servedOnHub = "A greenlet served this page"

func fetchPage(l net.Listener) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + l.Addr().String())
	check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// spawnServer serves until the server is closed.
func spawnServer(t *testing.T, server *http.Server, l net.Listener) *greenlet.Greenlet {
	return greenlet.Spawn(func() error {
		matches(t, server.Serve(l), http.ErrServerClosed)
		return nil
	})
}

func TestDebugPageAnswersDuringAStall(t *testing.T) {
	green(t, func() {
		l := listen(t)
		server := &http.Server{Handler: hubdebug.Handler()}
		serving := spawnServer(t, server, l)
		runtime.Gosched()

		native.Hide() // so that the request keeps the baton
		page := fetchPage(l)
		native.Reveal()
		equal(t, "the page shows the culprit", strings.Contains(page, "fetchPage"), true)
		equal(t, "the page warns", strings.Contains(page, servedOnHub), false)

		check(server.Close())
		check(serving.Join())
	}, hub.WithStallThreshold(0))
}

func TestDebugPageServerCanBeKilled(t *testing.T) {
	green(t, func() {
		l := listen(t)
		serve := func() error { return http.Serve(l, hubdebug.Handler()) }
		matches(t, greenlet.Timeout(moment, serve), greenlet.ErrTimeout)
		_, err := l.Accept()
		matches(t, err, net.ErrClosed)

		l = listen(t)
		greenlet.Spawn(serve) // for Run to end
		runtime.Gosched()
	})
}

func TestDebugPageWithOtherCodeStaysOnTheHub(t *testing.T) {
	type wrapped struct{ net.Listener }
	mux := http.NewServeMux()
	mux.Handle("/", hubdebug.Handler())
	for name, c := range map[string]struct {
		server   *http.Server
		listener net.Listener
	}{
		"mux":      {&http.Server{Handler: mux}, listen(t)},
		"hook":     {&http.Server{Handler: hubdebug.Handler(), ConnState: func(net.Conn, http.ConnState) {}}, listen(t)},
		"listener": {&http.Server{Handler: hubdebug.Handler()}, wrapped{listen(t)}},
	} {
		green(t, func() {
			serving := spawnServer(t, c.server, c.listener)
			equal(t, name+": the page warns", strings.Contains(fetchPage(c.listener), servedOnHub), true)
			check(c.server.Close())
			check(serving.Join())
		})
	}
}
