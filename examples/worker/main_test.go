//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestCommandLineErrors(t *testing.T) {
	address := "127.0.0.1:" + freePort(t)
	t.Setenv("WORKER_REDIS", "redis://:secret@"+address)
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"", 2, "no command"},
		{"wrok", 2, `unknown command "wrok"`},
		{"work -h", 0, "-pool N"},
		{"work -size=1", 2, "not defined: -size"},
		{"work now", 2, `unexpected argument "now"`},
		{"work -pool=0", 2, "-pool must"},
		{"work -attempts=0", 2, "-attempts must"},
		{"work -hard=1s", 2, "less than -hard (1s)"},
		{"work -backoff=1h", 2, "-backoff must"},
		{"work -lease=1s", 2, "-lease must"},
		{"work -grace=-1s", 2, "-grace must"},
		{"enqueue sleep", 2, "needs a task and an argument"},
		{"enqueue -n=0 sleep 1s", 2, "-n must"},
		{"enqueue dance 1s", 2, `unknown task "dance"; the tasks are fetch,`},
		{"enqueue primes many", 2, `primes "many": want a number`},
		{"enqueue fetch page", 2, "want an http or https URL"},
		{"status -redis=redis://:secret@127.0.0.1:port", 2, "-redis wants a URL"},
		{"enqueue sleep 1s", 1, "cannot use Redis at " + address},
		{"work", 1, "cannot use Redis at " + address},
		{"status", 1, "cannot use Redis at " + address},
	} {
		p := startBinary(t, strings.Fields(c.args)...)
		p.requireExit(c.code)
		if output := p.output(); !strings.Contains(output, c.want) || strings.Contains(output, "secret") {
			t.Errorf("worker %s printed %q, want %q and no password", c.args, output, c.want)
		}
	}
}
