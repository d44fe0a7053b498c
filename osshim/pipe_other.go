//go:build !unix

package osshim

import "os"

// adoptPipe takes over a pipe end that no other process shares.
func adoptPipe(end *os.File) (*File, error) { return NewFile(end), nil }
