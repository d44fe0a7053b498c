//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/greenhub/greenhub/monkey"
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

func TestPatchedStyleRunsOnlyInAPatchedBuild(t *testing.T) {
	*duration, *size = 0, 200
	switch err := run("patched", "switch"); {
	case monkey.Patched() && err != nil:
		t.Error(err)
	case !monkey.Patched() && (err == nil || !strings.Contains(err.Error(), "greenhub")):
		t.Errorf("got %v, want the cure named", err)
	}
}
