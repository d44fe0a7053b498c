package oneshot

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
)

// kernel is a timerfd, and a goroutine that waits for it in Go's poller.
type kernel struct {
	fd    int // file's; File.Fd would make it blocking
	file  *os.File
	rings chan time.Time
	ended chan struct{}
}

// Kernel returns an unset timer that costs a descriptor and a goroutine, or a
// Plain one if no descriptor is to be had.
func Kernel() Timer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return Plain()
	}
	a := &kernel{fd, os.NewFile(uintptr(fd), "timer"), make(chan time.Time, 1), make(chan struct{})}
	if a.file.SetDeadline(time.Time{}) != nil { // Go's poller did not take it
		_ = a.file.Close()
		return Plain()
	}
	native.Daemon(a.relay)
	return a
}

func (a *kernel) relay() {
	defer close(a.ended)
	var expirations [8]byte
	for {
		if _, err := a.file.Read(expirations[:]); err != nil {
			return
		}
		select {
		case a.rings <- time.Now():
		default:
		}
	}
}

func (a *kernel) Rings() <-chan time.Time { return a.rings }

func (a *kernel) Set(d time.Duration) {
	// This fails only if someone closed a descriptor that is not theirs.
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

func (a *kernel) Close() {
	_ = a.file.Close() // nothing was written
	<-a.ended
}
