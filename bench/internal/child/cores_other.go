//go:build !linux

package child

import "os/exec"

// Cores lists the cores that a child can be pinned to: none on this system.
func Cores() []int { return nil }

func startOn(_ []int, cmd *exec.Cmd) error { return cmd.Start() }
