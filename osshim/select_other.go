//go:build !unix

package osshim

import (
	"errors"
	"fmt"
	"runtime"
)

func awaitReady(*gate, []Watch) ([]Watch, error) {
	return nil, fmt.Errorf("osshim: %s cannot watch descriptors; read through NewFile instead: %w", runtime.GOOS, errors.ErrUnsupported)
}

func writable(uintptr) bool { return false }
