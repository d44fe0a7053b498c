//go:build !linux

package suite

import (
	"errors"
	"os"
)

func lockUntilExit(*os.File) error { return errors.ErrUnsupported } // only Linux simulates a whole program
