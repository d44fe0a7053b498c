//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
)

func TestMain(m *testing.M) {
	child.Main(new(Worker))
	m.Run()
}

func TestEveryContenderIsSampledInEveryRound(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0") // or each child lingers for a second
	file := filepath.Join(t.TempDir(), "samples.txt")
	var out strings.Builder
	if err := run(options{"^echo.*/unpinned", 2, 20 * time.Millisecond, file}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range contender.All() {
		if !strings.Contains(out.String(), c.Name) || strings.Count(string(samples), "="+c.Name+" ") != 2 {
			t.Errorf("want a row and two samples for %s in\n%s\n%s", c.Name, &out, samples)
		}
	}
}

func TestBadOptionsNameTheFlag(t *testing.T) {
	for _, c := range []struct {
		options
		want string
	}{
		{options{repeats: 0, duration: 1}, "-repeats"},
		{options{repeats: 1, duration: 0}, "-duration"},
		{options{filter: "(", repeats: 1, duration: 1}, "-run"},
		{options{filter: "nothing", repeats: 1, duration: 1}, "switch/unpinned"},
	} {
		if err := run(c.options, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want a mention of %s", c.options, err, c.want)
		}
	}
}
