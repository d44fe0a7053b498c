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
