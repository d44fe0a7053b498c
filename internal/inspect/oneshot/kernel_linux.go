package oneshot

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
)

// kernel is a timerfd, and a goroutine that waits for it in Go's poller.
type kernel struct {
	fd    int // the descriptor of file, kept since File.Fd would make it blocking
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
	k := &kernel{fd, os.NewFile(uintptr(fd), "timer"), make(chan time.Time, 1), make(chan struct{})}
	if k.file.SetDeadline(time.Time{}) != nil { // Go's poller did not take it
		_ = k.file.Close()
		return Plain()
	}
	native.Daemon(k.relay)
	return k
}

func (k *kernel) relay() {
	defer close(k.ended)
	var expirations [8]byte
	for {
		if _, err := k.file.Read(expirations[:]); err != nil {
			return
		}
		select {
		case k.rings <- time.Now():
		default:
		}
	}
}

func (k *kernel) Rings() <-chan time.Time { return k.rings }

func (k *kernel) Set(d time.Duration) {
	// This fails only if someone closed a descriptor that is not theirs.
	_ = unix.TimerfdSettime(k.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

func (k *kernel) Close() {
	_ = k.file.Close() // nothing was written
	<-k.ended
}
