//go:build linux

package filetest

import "testing"

func TestKernel(t *testing.T) {
	for name, check := range Behaviours {
		t.Run(name, func(t *testing.T) { check(t, t.TempDir()) })
	}
}
