//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// The network cases need several builds, so -check tests those.
func TestMain(m *testing.M) {
	child.Main(new(Worker))
	m.Run()
}

func TestEveryContenderIsSampledInEveryRound(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0") // or each child lingers for a second
	file := filepath.Join(t.TempDir(), "samples.txt")
	var out, progress strings.Builder
	o := options{filter: "^switch/unpinned", contenders: "goroutines|baton", repeats: 2, duration: time.Millisecond, output: file}
	if _, err := run(o, &out, &progress); err != nil {
		t.Fatal(err)
	}
	if strings.Count(progress.String(), "building") != 1 || strings.Contains(out.String(), "patched") {
		t.Errorf("want one build, and no patched contender, in\n%s\n%s", &progress, &out)
	}
	samples, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{contender.Baseline, "channel-baton", "coroutine-baton"} {
		if !strings.Contains(out.String(), name) || strings.Count(string(samples), "="+name+" ") != 2 {
			t.Errorf("want a row and two samples for %s in\n%s\n%s", name, &out, samples)
		}
	}
}

func TestRoundsRotate(t *testing.T) {
	var order []string
	_, err := interleave("case", []string{"a", "b", "c"}, 2, func(name string) (report.Sample, error) {
		order = append(order, name)
		return report.Sample{}, nil
	})
	if want := []string{"a", "b", "c", "b", "c", "a"}; err != nil || !slices.Equal(order, want) {
		t.Errorf("sampled %v, %v; want %v", order, err, want)
	}
}

func TestMissingProgramIsSkippedUnlessStrict(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var out strings.Builder
	built := map[string][]string{"kvtwin": {"unused"}}
	r := &runner{plan: plan{contenders: regexp.MustCompile(contender.Baseline)}, programs: &programs{found: built}, out: &out}
	c := benchCase{name: "kv", service: kv{}}
	if _, err := r.collectService(c); err != nil || !strings.Contains(out.String(), "redis-benchmark is not installed") {
		t.Errorf("got %v and %q, want a message about redis-benchmark", err, &out)
	}
	r.strict = true
	if _, err := r.collectService(c); !errors.Is(err, errMissing) {
		t.Errorf("when strict, got %v, want %v", err, errMissing)
	}
}

func TestBadOptionsNameTheFlag(t *testing.T) {
	for want, o := range map[string]options{
		"-repeats":        {repeats: -1},
		"-duration":       {duration: -1},
		"-full or -check": {full: true, check: true},
		"-run":            {filter: "("},
		"-skip:":          {skip: "("},
		"leaves no case":  {filter: "^switch", skip: "pinned"},
		"-contenders:":    {contenders: "("},
		"fasthttp":        {contenders: "nobody"},
		"switch/unpinned": {filter: "nothing"},
	} {
		if _, err := o.plan(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want a mention of %s", o, err, want)
		}
	}
}
