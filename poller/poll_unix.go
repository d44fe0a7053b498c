//go:build unix

package poller

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/shrink"
)

// poll is level-triggered and repeats a hang-up even to an empty mask, so a
// descriptor is listed only from arm until its event.
type poll struct {
	wakeRead, wakeWrite int

	mu      native.Mutex
	tokens  shrink.Map[int, Token]
	armed   shrink.Map[int, Events]
	waiting bool          // wait has copied armed, and may be in the kernel.
	woken   bool          // The pipe holds a byte.
	scratch [1]byte       // That byte is kept here, so that it never escapes to the heap.
	ended   native.Signal // It is closed when the running poll returns, and nil unless a remove waits for that.

	// The caller of wait owns these. listed[i] is the token that set[i] had when it was copied.
	set    []unix.PollFd
	listed []Token
}

func openPoll() (driver, error) {
	var pipe [2]int
	if err := openPipe(pipe[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	p := &poll{wakeRead: pipe[0], wakeWrite: pipe[1]}
	for _, fd := range pipe {
		if err := unix.SetNonblock(fd, true); err != nil {
			_ = p.close()
			return nil, os.NewSyscallError("fcntl", err)
		}
	}
	return p, nil
}

func (p *poll) add(fd int, tok Token) error {
	// poll itself would skip a negative descriptor in silence.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.tokens.Get(fd); ok {
		return os.NewSyscallError("poll", unix.EEXIST)
	}
	p.tokens.Set(fd, tok)
	return nil
}

func (p *poll) arm(fd int, want Events) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.tokens.Get(fd); !ok {
		return os.NewSyscallError("poll", unix.ENOENT)
	}
	armed, _ := p.armed.Get(fd)
	if armed&want == want {
		return nil
	}
	p.armed.Set(fd, armed|want)
	if !p.waiting {
		return nil
	}
	return p.wake() // The next wait lists fd.
}

func (p *poll) remove(fd int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.tokens.Delete(fd) {
		return os.NewSyscallError("poll", unix.ENOENT)
	}
	listed := p.armed.Delete(fd)
	if !listed || !p.waiting {
		return nil
	}
	// A running poll holds the file open. Unless it ends first, the caller's
	// close would neither free the port nor send the peer its EOF.
	if err := p.wake(); err != nil {
		return err
	}
	if p.ended == nil {
		p.ended = make(native.Signal)
	}
	ended := p.ended
	p.mu.Unlock()
	ended.Wait()
	p.mu.Lock()
	return nil
}

func (p *poll) interrupt() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.wake()
}

func (p *poll) wake() error {
	if p.woken {
		return nil
	}
	_, err := unix.Write(p.wakeWrite, p.scratch[:])
	p.woken = err == nil
	return os.NewSyscallError("write", err)
}

func (p *poll) wait(buf []Event, timeout time.Duration) (int, error) {
	p.list()
	millis := -1
	if timeout >= 0 {
		millis = int((timeout + time.Millisecond - 1) / time.Millisecond) // Rounded down, a short sleep would spin.
	}
	_, err := unix.Poll(p.set, millis)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = false
	if p.ended != nil {
		close(p.ended)
		p.ended = nil
	}
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		return 0, nil
	}
	if err != nil {
		return 0, os.NewSyscallError("poll", err)
	}
	if p.woken && timeout != 0 {
		_, err := unix.Read(p.wakeRead, p.scratch[:])
		p.woken = err != nil
	}
	return p.report(buf), nil
}

func (p *poll) list() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = true
	p.set = p.set[:0]
	p.listed = p.listed[:0]
	for fd, want := range p.armed.All {
		entry := unix.PollFd{Fd: int32(fd)}
		if want&Readable != 0 {
			entry.Events |= unix.POLLIN
		}
		if want&Writable != 0 {
			entry.Events |= unix.POLLOUT
		}
		if want&Urgent != 0 {
			entry.Events |= unix.POLLPRI
		}
		if want&(Readable|Hangup) != 0 {
			// Other systems report POLLHUP unasked, but macOS watches nothing for an empty mask.
			entry.Events |= pollPeerClosed | unix.POLLHUP
		}
		tok, _ := p.tokens.Get(fd)
		p.set = append(p.set, entry)
		p.listed = append(p.listed, tok)
	}
	p.set = append(p.set, unix.PollFd{Fd: int32(p.wakeRead), Events: unix.POLLIN})
	if cap(p.set) > max(4*len(p.set), keptEntries) {
		p.set = slices.Clone(p.set)
		p.listed = append([]Token(nil), p.listed...)
	}
}

// keptEntries is how much room the list keeps after a burst.
const keptEntries = 1024

// pollUnmaskable conditions are repeated for as long as a descriptor is listed.
const pollUnmaskable = unix.POLLHUP | unix.POLLERR | unix.POLLNVAL

// report disarms and returns what fired. What does not fit in buf stays armed.
func (p *poll) report(buf []Event) int {
	n := 0
	for i, tok := range p.listed {
		fd := int(p.set[i].Fd)
		events := pollEvents(&p.set[i])
		current, watched := p.tokens.Get(fd)
		stale := !watched || current != tok
		if events == 0 || stale {
			continue
		}
		armed, _ := p.armed.Get(fd)
		left := armed &^ events
		unmaskable := p.set[i].Revents&pollUnmaskable != 0
		if left == 0 || unmaskable {
			p.armed.Delete(fd)
		} else {
			p.armed.Set(fd, left)
		}
		buf[n] = Event{Token: tok, Events: events}
		n++
		if n == len(buf) {
			break
		}
	}
	return n
}

func pollEvents(entry *unix.PollFd) Events {
	var events Events
	if entry.Revents&unix.POLLIN != 0 {
		events |= Readable
	}
	if entry.Revents&unix.POLLOUT != 0 {
		events |= Writable
	}
	if entry.Revents&unix.POLLPRI != 0 {
		events |= Urgent | Readable
	}
	if entry.Revents&pollPeerClosed != 0 {
		events |= Hangup | Readable
	}
	if entry.Revents&unix.POLLHUP != 0 {
		events |= Hangup | Readable | Writable
	}
	if entry.Revents&(unix.POLLERR|unix.POLLNVAL) != 0 {
		events |= Failed | Readable | Writable
	}
	return events
}

func (p *poll) close() error {
	return os.NewSyscallError("close", errors.Join(unix.Close(p.wakeRead), unix.Close(p.wakeWrite)))
}
