package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// terminalWidth returns how many columns f has, or zero unless it is a terminal that can erase a line.
func terminalWidth(f *os.File) int {
	size, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	if err != nil || os.Getenv("TERM") == "dumb" {
		return 0
	}
	return int(size.Col)
}
