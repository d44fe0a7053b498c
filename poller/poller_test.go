//go:build unix

package poller_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/poller"
)

func TestNewChoosesOrRefuses(t *testing.T) {
	p, err := poller.New(poller.Default)
	must(t, err)
	if got, want := p.Backend(), poller.Backends()[0]; got != want {
		t.Errorf("default back end = %v, want %v", got, want)
	}
	must(t, p.Close())
	for _, backend := range []poller.Backend{poller.Epoll, poller.Kqueue, 99} {
		if slices.Contains(poller.Backends(), backend) {
			continue
		}
		if _, err := poller.New(backend); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("New(%v) = %v, want ErrUnsupported", backend, err)
		}
	}
}

func TestMisuseIsRefused(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		refused := func(what string, got, want error) {
			t.Helper()
			if !errors.Is(got, want) {
				t.Errorf("%s = %v, want %v", what, got, want)
			}
		}
		a, _ := socketPair(t)
		refused("Add(-1)", p.Add(-1, 1), unix.EBADF)
		refused("Remove before Add", p.Remove(a.fd), unix.ENOENT)
		must(t, p.Add(a.fd, 1))
		refused("second Add", p.Add(a.fd, 2), unix.EEXIST)
		if _, err := p.Wait(nil, 0); err == nil {
			t.Error("Wait accepted an empty buffer")
		}

		must(t, p.Close())
		_, err := p.Wait(make([]poller.Event, 1), -1)
		for _, err := range []error{err, p.Add(a.fd, 1), p.Arm(a.fd, poller.Readable), p.Remove(a.fd), p.Interrupt(), p.Close()} {
			refused("call after Close", err, os.ErrClosed)
		}
	})
}

// openDescriptors maps the low descriptor numbers in use to their flags.
func openDescriptors() map[int]int {
	open := map[int]int{}
	for fd := range 256 {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil {
			open[fd] = flags
		}
	}
	return open
}

func TestOwnDescriptorsCloseOnExecAndOnClose(t *testing.T) {
	eachBackend(t, func(t *testing.T, first *poller.Poller) {
		before := openDescriptors()
		p, err := poller.New(first.Backend())
		must(t, err)
		during := openDescriptors()
		must(t, p.Close())

		if len(during) == len(before) {
			t.Fatal("found none of the poller's descriptors")
		}
		for fd, flags := range during {
			if _, old := before[fd]; !old && flags&unix.FD_CLOEXEC == 0 {
				t.Errorf("descriptor %d would survive exec", fd)
			}
		}
		if after := openDescriptors(); len(after) != len(before) {
			t.Errorf("%d descriptors after Close, %d before New", len(after), len(before))
		}
	})
}
