package gevent

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

const guidePath = "../../docs/contributing/gevent-traces.md"

// agreement is how close a trace of ours is to gevent's.
type agreement string

const (
	lineForLine agreement = "line for line"
	perGreenlet agreement = "within each greenlet"
	notPromised agreement = "in no promised way"
)

// promised is the least agreement that each scenario must show.
var promised = map[string]agreement{
	"event-wake-order":   lineForLine,
	"kill-before-start":  lineForLine,
	"link-order":         lineForLine,
	"loop-exit":          lineForLine,
	"spawn-and-yield":    lineForLine,
	"timeout-nested":     lineForLine,
	"timers-by-deadline": lineForLine,

	"channel-rendezvous": perGreenlet,
	"event-late-waiter":  perGreenlet,
	"join-finished":      perGreenlet,
	"kill-blocking":      perGreenlet,
	"kill-is-queued":     perGreenlet,
	"pool-full":          perGreenlet,
	"queue-putters":      perGreenlet,
	"semaphore-barging":  perGreenlet,
	"switch-interval":    perGreenlet,

	"callbacks-timers-io": notPromised,
	"queue-getters":       notPromised,
	"timeout-loses-tie":   notPromised,
	"wait-order":          notPromised,
}

func (a agreement) holds(ours, gevents []string) bool {
	switch a {
	case lineForLine:
		return slices.Equal(ours, gevents)
	case perGreenlet:
		return maps.EqualFunc(byGreenlet(ours), byGreenlet(gevents), slices.Equal)
	}
	return a == notPromised
}

func byGreenlet(trace []string) map[string][]string {
	lines := map[string][]string{}
	for _, line := range trace {
		who, text, _ := strings.Cut(line, ": ")
		lines[who] = append(lines[who], text)
	}
	return lines
}

// named returns the names of the files in testdata that have the extension.
func named(t *testing.T, extension string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*"+extension))
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), extension)
	}
	return paths
}

func TestScenarios(t *testing.T) {
	names, pinned := named(t, ".json"), named(t, ".trace")
	if listed := slices.Sorted(maps.Keys(promised)); !slices.Equal(names, listed) {
		t.Fatalf("testdata has %v, but promises are made for %v", names, listed)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name)
			s := load(t, path+".json")
			want := s.Expect
			if slices.Contains(pinned, name) {
				want = strings.Split(strings.TrimSpace(string(read(t, path+".trace"))), "\n")
				if slices.Equal(want, s.Expect) {
					t.Errorf("%s.trace is gevent's own trace; remove it", path)
				}
			}
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				if name == "callbacks-timers-io" {
					testkit.NeedPoller(t, "fixed place in a turn")
				}
				got := replay(t, s, opts)
				if !promised[name].holds(got, s.Expect) {
					t.Errorf("the trace must agree %s with gevent's:\n%s", promised[name], strings.Join(s.Expect, "\n"))
				}
				if !slices.Equal(got, want) {
					t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			})
		})
	}
}

func TestGuideExplainsEveryDifference(t *testing.T) {
	guide, pinned := string(read(t, guidePath)), named(t, ".trace")
	for name := range promised {
		explained := strings.Contains(guide, "\n| `"+name+"` |")
		if differs := slices.Contains(pinned, name); differs != explained {
			t.Errorf("%s: has a pinned trace: %t; has a row in the guide: %t", name, differs, explained)
		}
	}
}
