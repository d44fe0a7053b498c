package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTargetIsCutFromTheArguments(t *testing.T) {
	for _, c := range []struct{ args, target, rest string }{
		{"-C d -target a/b -v .", "a/b", "-C d -v ."},
		{"-race --target=a/b", "a/b", "-race"},
		{"-o -target .", "", "-o -target ."},
		{"-run X -target a/b . -target mine", "a/b", "-run X . -target mine"},
		{"-args -target mine", "", "-args -target mine"},
		{"-- -target mine", "", "-- -target mine"},
	} {
		target, rest, err := cutTarget(strings.Fields(c.args))
		if err != nil || target != c.target || strings.Join(rest, " ") != c.rest {
			t.Errorf("%+v: got target %q, rest %q, error %v", c, target, rest, err)
		}
	}
}

func TestBadTargets(t *testing.T) {
	isolatePatchCache(t)
	for args, want := range map[string]string{
		"build -target":                 "needs a value",
		"test -target arm64":            "such as linux/arm64",
		"overlay -target linux/arm65":   "go tool dist list",
		"vet -target darwin/386":        "go tool dist list",
		"install -target windows/amd64": "the patch supports linux, darwin, freebsd, not windows",
		"overlay -target=openbsd/amd64": "not openbsd",
	} {
		run(t, greenhub, strings.Fields(args)...).want(t, 1, want)
	}
}

// Only the plans are made here. A real result for arm64 is run by .ci/run.
func TestTargetReachesTheGoCommand(t *testing.T) {
	isolatePatchCache(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.mod"), "module m\ngo 1.26\n")
	write(t, filepath.Join(dir, "only_freebsd_arm64.go"), "package m\n")
	for _, verb := range []string{"build", "install", "test", "vet"} {
		run(t, greenhub, verb, "-C", dir, "-target", "freebsd/arm64", "-n").want(t, 0, "only_freebsd_arm64.go")
	}
}
