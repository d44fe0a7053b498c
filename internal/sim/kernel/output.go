//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// longestLine is the most bytes that one event has of a line.
const longestLine = 64 << 10

// output is the unfinished lines of one life's standard output and standard error.
type output [2][]byte

// write makes an event of each line that data ends.
func (o *output) write(host *network.Host, fd int, data []byte) {
	line := &o[fd-unix.Stdout]
	for len(data) > 0 {
		part, rest, ended := bytes.Cut(data, []byte("\n"))
		if room := longestLine - len(*line); len(part) > room {
			part, rest, ended = data[:room], data[room:], true
		}
		*line = append(*line, part...)
		if ended {
			host.NoteLog(string(*line))
			*line = (*line)[:0]
		}
		data = rest
	}
}

func (o *output) flush(host *network.Host) {
	for i, line := range o {
		if len(line) > 0 {
			host.NoteLog(string(line))
		}
		o[i] = nil
	}
}

// outputCall answers a call on the standard output or error. Unless the run is the whole of its
// process, they are like pipes into the run's events, which also pass on what they are given.
func (k *Kernel) outputCall(c call) (int64, error) {
	whole := k.Run.IsWhole()
	var data []byte
	switch {
	case c.trap == unix.SYS_WRITE:
		data = c.bytes(1)
	case whole:
		return c.passOn()
	case c.trap == unix.SYS_WRITEV:
		data = gather(pointer[unix.Iovec](c, 1), c.int(2))
	case c.trap == unix.SYS_FSYNC, c.trap == unix.SYS_FDATASYNC:
		return 0, unix.EINVAL
	case c.trap == unix.SYS_IOCTL:
		return 0, unix.ENOTTY
	case c.trap == unix.SYS_CLOSE:
		return 0, nil
	default:
		return c.passOn()
	}
	if whole {
		return c.printForReal()
	}
	l := k.life()
	if l.host.Prints() {
		n, err := c.printForReal()
		if err != nil {
			return 0, err
		}
		data = data[:n]
	}
	l.output.write(l.host, c.int(0), data)
	return int64(len(data)), nil
}

// printForReal passes a write on. It waits for room itself, since Go's poller would wake the caller from outside.
func (c call) printForReal() (int64, error) {
	for {
		n, err := c.passOn()
		if !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(c.int(0)), Events: unix.POLLOUT}}, -1) // the next write reports a failure
	}
}
