package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/syncshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// wantOutput downloads pages from handler, and checks the failure count and lines.
func wantOutput(t *testing.T, d downloader, handler http.HandlerFunc, pages string, wantFailed int, wantLines ...string) {
	t.Helper()
	var out strings.Builder
	d.out = &out
	err := withServer(handler, func(base string) error {
		var urls []string
		for page := range strings.FieldsSeq(pages) {
			urls = append(urls, base+"/"+page)
		}
		failed, err := d.fetchAll(urls)
		if failed != wantFailed {
			t.Errorf("%d downloads failed, want %d:\n%s", failed, wantFailed, &out)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range wantLines {
		if !strings.Contains(out.String(), line+"\n") {
			t.Errorf("no line ends in %q:\n%s", line, &out)
		}
	}
}

func TestAFailureDoesNotStopTheRest(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		wantOutput(t, downloader{parallel: 1, timeout: time.Minute}, serveSlowly, "missing 0s", 1,
			"/missing: status 404", "/0s: 100000 bytes")
	})
}

func TestSlowDownloadTimesOut(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		wantOutput(t, downloader{parallel: 1, timeout: 20 * time.Millisecond}, serveSlowly, "1h", 1,
			"/1h: timed out after 20ms")
	})
}

func TestPoolIsFilledAndNeverExceeded(t *testing.T) {
	const parallel = 3
	testkit.Run(t, func(t *testing.T) {
		var active, peak, started int
		var full syncshim.Event
		wantOutput(t, downloader{parallel: parallel, timeout: 30 * time.Second}, func(http.ResponseWriter, *http.Request) {
			active++
			defer func() { active-- }()
			peak = max(peak, active)
			if active == parallel && !full.IsSet() {
				// Once the hub is idle, the pool has started all that it will. Each is an
				// offloaded call, whether or not its request has arrived yet.
				_ = greenlet.WaitIdle()
				started = hub.Current().Stats().Offloads
				full.Set()
			}
			_ = full.Wait()
		}, "a b c d e f g", 0)
		if started != parallel {
			t.Errorf("%d downloads started before the first ended, want %d", started, parallel)
		}
		if peak != parallel {
			t.Errorf("%d downloads ran at once, want %d", peak, parallel)
		}
	})
}
