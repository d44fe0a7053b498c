package osshim

import (
	"errors"
	"fmt"
)

// Watch names a descriptor and the directions that matter.
type Watch struct {
	FD          uintptr
	Read, Write bool
}

// Select waits until at least one of watches is ready, and returns those that
// are, in order, with only the ready directions set. Ready means that a call
// would not wait, so it includes end of file and errors, and a disk file is
// always ready. A kill or timeout ends the wait.
//
// Select consumes nothing and changes no descriptor's mode, and any number of
// callers may watch the same one. While it waits it holds a duplicate of each,
// so closing a descriptor does not wake it: kill the waiter first.
//
// On Windows the error matches [errors.ErrUnsupported]. macOS cannot watch
// /dev/tty, nor see the last writer of a named pipe leave.
func Select(watches ...Watch) ([]Watch, error) {
	if len(watches) == 0 {
		return nil, errors.New("osshim: Select needs at least one descriptor to watch")
	}
	for _, w := range watches {
		if !w.Read && !w.Write {
			return nil, fmt.Errorf("osshim: Select has nothing to wait for on descriptor %d; set Read or Write", w.FD)
		}
	}
	return awaitReady(new(gate), watches)
}

// WaitReadable is [Select] for reading one descriptor.
func WaitReadable(fd uintptr) error {
	_, err := Select(Watch{FD: fd, Read: true})
	return err
}

// WaitWritable is [Select] for writing one descriptor.
func WaitWritable(fd uintptr) error {
	_, err := Select(Watch{FD: fd, Write: true})
	return err
}
