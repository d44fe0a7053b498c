//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestEveryJobPassesItsOwnCheck(t *testing.T) {
	*duration, *size = 0, 200
	for style, jobs := range map[string]map[string]job{
		"goroutines": goroutineJobs, "channel-baton": greenletJobs, "coroutine-baton": greenletJobs,
	} {
		for name := range jobs {
			if err := run(style, name); err != nil {
				t.Errorf("%s, %s: %v", style, name, err)
			}
		}
		if err := run(style, "crowd"); (err != nil) != (style == "goroutines") {
			t.Errorf("%s, crowd: got %v; only greenlets should take it", style, err)
		}
	}
}

func TestPatchedStyleRefusesAPlainBuild(t *testing.T) {
	if err := run("patched", "switch"); err == nil || !strings.Contains(err.Error(), "greenhub") {
		t.Errorf("got %v, want the cure named", err)
	}
}
