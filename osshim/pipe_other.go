//go:build !unix

package osshim

import (
	"errors"
	"os"
)

// adoptPipe takes over a pipe end that no other process shares.
func adoptPipe(end *os.File) (*File, error) { return NewFile(end), nil }

// duplicatePipe has no use here: no pipe is polled, so a child inherits them all.
func duplicatePipe(f *File) (*File, error) { return nil, f.pathError("dup", errors.ErrUnsupported) }
