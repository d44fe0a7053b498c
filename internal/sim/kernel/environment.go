//go:build linux && (amd64 || arm64)

package kernel

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// environments decides what each life's environment starts as. Main's is the real process's,
// and another host's is main's as it was when the host was made.
type environments struct {
	world *network.World
	main  []string
	// inherited has the hosts that were made before main's last changed.
	inherited map[*network.Host][]string
}

func newEnvironments(world *network.World) *environments {
	return &environments{world: world, main: os.Environ(), inherited: map[*network.Host][]string{}}
}

func (all *environments) start(host *network.Host) environment {
	entries, older := all.inherited[host]
	if !older {
		entries = all.main
	}
	return environment{entries: entries, owner: host, all: all}
}

func (all *environments) changeMain(entries []string) {
	for _, host := range all.world.Hosts()[len(all.inherited):] {
		all.inherited[host] = all.main
	}
	all.main = entries
}

// environment is one life's. Its exported methods stand in for the functions of package syscall.
type environment struct {
	entries []string // lives share them, so a change makes a copy
	owner   *network.Host
	all     *environments
}

func (e *environment) Environ() []string { return append([]string{}, e.entries...) }

func (e *environment) Getenv(key string) (value string, found bool) {
	i := e.index(key)
	if i < 0 {
		return "", false
	}
	return e.entries[i][len(key)+1:], true
}

func (e *environment) Setenv(key, value string) error {
	if key == "" || strings.ContainsAny(key, "=\x00") || strings.Contains(value, "\x00") {
		return unix.EINVAL
	}
	if key == "GODEBUG" {
		e.owner.NoteFault("GODEBUG changes none of Go's settings in a simulation; set it before the run")
	}
	entries := e.Environ()
	if i := e.index(key); i >= 0 {
		entries[i] = key + "=" + value
	} else {
		entries = append(entries, key+"="+value)
	}
	e.replace(entries)
	return nil
}

func (e *environment) Unsetenv(key string) {
	if i := e.index(key); i >= 0 {
		e.replace(slices.Delete(e.Environ(), i, i+1))
	}
}

func (e *environment) Clearenv() { e.replace(nil) }

func (e *environment) index(key string) int {
	return slices.IndexFunc(e.entries, func(entry string) bool {
		name, _, wellFormed := strings.Cut(entry, "=")
		return wellFormed && name == key && key != ""
	})
}

func (e *environment) replace(entries []string) {
	e.entries = entries
	if e.owner.Name == network.MainHost {
		e.all.changeMain(entries)
	}
}
