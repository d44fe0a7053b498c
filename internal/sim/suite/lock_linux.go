package suite

import (
	"os"
	"syscall"
)

func lockUntilExit(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }
