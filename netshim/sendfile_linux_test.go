package netshim_test

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// An unreadFile can be sent only by the kernel.
type unreadFile struct{ *os.File }

func (unreadFile) Read([]byte) (int, error) { return 0, errors.New("the file was copied") }

func floodFile(t *testing.T) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flood")
	noError(t, os.WriteFile(path, flood, 0o600))
	return opened(os.Open(path))(t)
}

func TestSendfileResumesAfterEveryInterruption(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "sendfile")
		c, peer := connPair(t, "tcp")
		f := floodFile(t)
		noError(t, errOf(f.Seek(8, io.SeekStart)))
		want := flood[8 : len(flood)-8]
		rest := &io.LimitedReader{R: unreadFile{f}, N: int64(len(want))}
		var sent int64
		send := func() error {
			n, err := io.Copy(c, rest)
			sent += n
			return err
		}
		sender := parkCall(t, send)
		sender.Kill()
		errorIs(t, "killed", sender.outcome(t), hub.ErrKilled)
		errorIs(t, "timed out", greenlet.Timeout(moment, send), hub.ErrTimeout)
		noError(t, c.SetWriteDeadline(timeshim.Now().Add(moment)))
		errorIs(t, "overdue", send(), os.ErrDeadlineExceeded)
		noError(t, c.SetWriteDeadline(time.Time{}))

		sender = startCall(func() error { return errors.Join(send(), c.Close()) })
		expectUntilEOF(t, peer, want)
		noError(t, sender.outcome(t))
		if offset, _ := f.Seek(0, io.SeekCurrent); sent != int64(len(want)) || offset != 8+sent || rest.N != 0 {
			t.Errorf("counted %d of %d bytes, at offset %d with %d left", sent, len(want), offset, rest.N)
		}
	})
}

func TestParkedSendfileHoldsNoSlotAndEndsAtClose(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		stuck, idle := connPair(t, "tcp")
		sender := parkCall(t, func() error { return errOf(io.Copy(stuck, floodFile(t))) })
		c, peer := connPair(t, "tcp")
		startCall(func() error { return errors.Join(errOf(io.Copy(c, floodFile(t))), c.Close()) })
		expectUntilEOF(t, peer, flood)
		noError(t, stuck.Close())
		errorIs(t, "ReadFrom", sender.outcome(t), net.ErrClosed)
		noError(t, errOf(io.Copy(io.Discard, idle))) // or a shutdown waits for what a portable Write counted
	}, hub.WithOffloadLimit(1))
}

func TestReadFromCopiesWhatSendfileRefuses(t *testing.T) {
	c, peer := loopbackTCPConns(t)
	r, w, err := os.Pipe()
	noError(t, err)
	noError(t, errors.Join(errOf(w.WriteString("piped")), w.Close()))
	noError(t, errOf(c.ReadFrom(closeLater(t, r))))
	expectText(t, peer, "piped")

	const generated = "/proc/self/cmdline" // regular, but of size zero
	want, err := os.ReadFile(generated)
	noError(t, err)
	noError(t, errOf(c.ReadFrom(opened(os.Open(generated))(t))))
	expectText(t, peer, string(want))
}
