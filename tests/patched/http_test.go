//go:build linux

package patched

import (
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func TestHTTP2SharesAMapWithoutALock(t *testing.T) {
	needPatch(t)
	t.Log("built by", runtime.Version())
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		t.Run(baton.String(), func(t *testing.T) {
			run(t, func() { shareAMap(t, 20, 10) }, hub.WithBaton(baton))
		})
	}
	t.Run("several hubs", func(t *testing.T) {
		var hubs sync.WaitGroup
		for range 4 {
			hubs.Go(func() { run(t, func() { shareAMap(t, 10, 5) }) })
		}
		hubs.Wait()
	})
}

func shareAMap(t *testing.T, clients, requests int) {
	home, counts := hub.Current(), map[string]int{}
	var alone exclusion
	count := func(key string) {
		equal(t, "hub", hub.Current(), home)
		alone.check()
		counts[key]++ // after the check, whose atomics would hide a race
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count("asked " + r.Proto)
		time.Sleep(moment)
		count("answered")
		_, _ = io.WriteString(w, "hello")
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	var group sync.WaitGroup
	for range clients {
		group.Go(func() {
			for range requests {
				count("got " + fetch(server.Client(), server.URL))
			}
		})
	}
	group.Wait()
	for _, key := range []string{"asked HTTP/2.0", "answered", "got hello"} {
		equal(t, key, counts[key], clients*requests)
	}
	alone.verify(t)
}

func fetch(client *http.Client, url string) string {
	response, err := client.Get(url)
	check(err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func TestExclusionCheckCatchesPlainGoroutines(t *testing.T) {
	green(t, func() {
		var alone exclusion
		overlap := func() {
			for alone.overlaps.Load() == 0 {
				alone.check()
			}
		}
		monkey.Go(overlap)
		overlap() // keeps the baton, so only a plain goroutine can end it
	})
}
