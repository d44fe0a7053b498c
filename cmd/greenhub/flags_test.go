package main

import (
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	for _, c := range []struct{ args, goflags, dir, overlay, rest string }{
		{"build -C d -overlay o -v .", "", "d", "o", "-v ."},
		{"-C d build .", "", "d", "", "."},
		{"--C=d build --overlay=o", "", "d", "o", ""},
		{"build -o -C -ldflags -overlay .", "", "", "", "-o -C -ldflags -overlay ."},
		{"run -debug-trace f -overlay o .", "", "", "o", "-debug-trace f ."},
		{"run . -C d -overlay o", "", "", "", ". -C d -overlay o"},
		{"test . -overlay o -test.run -C -args -overlay p", "", "", "o", ". -test.run -C -args -overlay p"},
		{"test . -- -overlay p", "", "", "", ". -- -overlay p"},
		{"build", "-overlay=a -v --overlay=b", "", "b", ""},
		{"build", `'-overlay=a b' "-ldflags=-w -overlay=c"`, "", "a b", ""},
		{"build -overlay o", "-overlay=a", "", "o", ""},
		{"build -overlay=", "-overlay=a", "", "", ""},
	} {
		args := verbFirst(strings.Fields(c.args))
		line, err := parseCommandLine(args[0], args[1:])
		overlay, rest := line.userOverlay(c.goflags), strings.Join(line.rest, " ")
		if err != nil || line.dir != c.dir || overlay != c.overlay || rest != c.rest {
			t.Errorf("%+v: got dir %q, overlay %q, rest %q, error %v", c, line.dir, overlay, rest, err)
		}
	}
}

func TestPackagesOfACommandLine(t *testing.T) {
	for _, c := range []struct{ args, packages, importFlags, version string }{
		{"build", "", "", ""},
		{"build -tags a -o b -race ./x ./y", "./x ./y", "-tags a -race", ""},
		{"build -mod=mod -modfile m -- ./x", "./x", "-mod=mod -modfile m", ""},
		{"build ./at@home", "./at@home", "", ""},
		{"install a.com/x@v1 a.com/y@v1", "a.com/x@v1 a.com/y@v1", "", "@v1"},
		{"run ./x ./y -tags a", "./x", "", ""},
		{"run a.go b.go c d.go", "a.go b.go", "", ""},
		{"run -- a.com/x@latest b", "a.com/x@latest", "", "@latest"},
		{"test -v -run X ./x ./y -tags a -update z", "./x ./y", "-tags a", ""},
		{"test -update ./x", "", "", ""},
		{"test ./x -args -tags a ./y", "./x", "", ""},
		{"test -- ./x", "", "", ""},
	} {
		args := strings.Fields(c.args)
		line, err := parseCommandLine(args[0], args[1:])
		packages := strings.Join(line.packages, " ")
		importFlags := strings.Join(line.importFlags, " ")
		if err != nil || packages != c.packages || importFlags != c.importFlags || line.version() != c.version {
			t.Errorf("%+v: got packages %q, flags %q, version %q, error %v", c, packages, importFlags, line.version(), err)
		}
	}
}

func TestVariantDoesNotDependOnSpelling(t *testing.T) {
	for args, want := range map[string]string{
		"-race":                 "race",
		"-race=true":            "race",
		"-race -race=false":     "",
		"-trimpath --race=1 ./": "race trimpath",
	} {
		line, err := parseCommandLine("test", strings.Fields(args))
		if got := strings.Join(line.variant, " "); err != nil || got != want {
			t.Errorf("%s: got %q and error %v, want %q", args, got, err, want)
		}
	}
}
