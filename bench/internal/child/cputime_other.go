//go:build !unix

package child

import (
	"errors"
	"time"
)

// CPUTime fails on this system.
func CPUTime() (time.Duration, error) {
	return 0, errors.New("measuring CPU time needs a Unix system")
}
