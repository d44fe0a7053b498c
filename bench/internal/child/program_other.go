//go:build !linux

package child

import (
	"errors"
	"os/exec"
	"time"
)

var errNotLinux = errors.New("watching another program needs Linux")

func startTied([]int, *exec.Cmd) error { return errNotLinux }

// CPUTime fails on this system.
func (*Program) CPUTime() (time.Duration, error) { return 0, errNotLinux }

// Memory fails on this system.
func (*Program) Memory() (int64, error) { return 0, errNotLinux }
