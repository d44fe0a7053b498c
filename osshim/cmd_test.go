//go:build unix

package osshim_test

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
)

func shell(script string) *osshim.Cmd { return osshim.Command("sh", "-c", script) }

// inAndOutOfHubs runs body in every kind of hub, then on a plain goroutine.
func inAndOutOfHubs(t *testing.T, body func(t *testing.T)) {
	testkit.Run(t, body)
	t.Run("plain", body)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestStreamsAreCopiedInTheCallersHub(t *testing.T) {
	sent := noise(512 << 10)
	inAndOutOfHubs(t, func(t *testing.T) {
		home := hub.Current()
		var got bytes.Buffer
		cmd := osshim.Command("cat")
		cmd.Stdin = bytes.NewReader(sent)
		cmd.Stdout = writerFunc(func(p []byte) (int, error) {
			if hub.Current() != home {
				t.Error("Stdout was written from outside the caller's hub")
			}
			return got.Write(p)
		})
		cmd.Stderr = cmd.Stdout // of a type that == panics on
		check(t, cmd.Run())
		if !bytes.Equal(got.Bytes(), sent) {
			t.Fatalf("got %d bytes that differ from the %d sent", got.Len(), len(sent))
		}
	})
}

func TestTimeoutKillsAndReaps(t *testing.T) {
	inAndOutOfHubs(t, func(t *testing.T) {
		cmd := osshim.Command("sleep", "60")
		cmd.Stdout = io.Discard
		check(t, cmd.Start())
		wantError(t, greenlet.Timeout(brief, cmd.WaitExit), greenlet.ErrTimeout)
		check(t, syscall.Kill(cmd.Process.Pid, 0))
		wantError(t, greenlet.Timeout(brief, cmd.Wait), greenlet.ErrTimeout)
		wantReaped(t, cmd)
	})
}

func wantReaped(t *testing.T, cmd *osshim.Cmd) {
	t.Helper()
	wantError(t, syscall.Kill(cmd.Process.Pid, 0), syscall.ESRCH) // a zombie would still answer
	if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGKILL {
		t.Fatalf("the child ended with %v, want SIGKILL", cmd.ProcessState)
	}
}

func TestWaitingChildrenTakeNoSlotAndDieWithTheHub(t *testing.T) {
	cmds := []*osshim.Cmd{osshim.Command("sleep", "60"), osshim.Command("sleep", "60")}
	hubtest.Run(t, func() {
		for _, cmd := range cmds {
			check(t, cmd.Start())
			parked(t, cmd.Wait)
		}
		check(t, osshim.Command("true").Run())
	}, hub.WithOffloadLimit(1))
	for _, cmd := range cmds {
		wantReaped(t, cmd)
	}
}

func TestConversationThroughPipes(t *testing.T) {
	inAndOutOfHubs(t, func(t *testing.T) {
		cmd := shell("read word; echo out $word; echo err $word >&2; cat")
		in, err := cmd.StdinPipe()
		check(t, err)
		out, err := cmd.StdoutPipe()
		check(t, err)
		errOut, err := cmd.StderrPipe()
		check(t, err)
		check(t, cmd.Start())
		wantError(t, greenlet.Timeout(brief, readByte(out)), greenlet.ErrTimeout)
		write(t, in, "hi\n")
		wantRead(t, out, "out hi\n")
		wantRead(t, errOut, "err hi\n")
		check(t, in.Close())
		wantError(t, readByte(out)(), io.EOF)
		check(t, cmd.Wait())
	})
}

func TestOutputAndFailures(t *testing.T) {
	hubtest.Run(t, func() {
		out, err := shell("echo out; echo why >&2; exit 3").Output()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok || exit.ExitCode() != 3 || string(exit.Stderr) != "why\n" || string(out) != "out\n" {
			t.Errorf("Output = %q, %v", out, err)
		}
		out, err = shell("echo 1; echo 2 >&2; echo 3").CombinedOutput()
		if err != nil || string(out) != "1\n2\n3\n" {
			t.Errorf("CombinedOutput = %q, %v", out, err)
		}
		_, err = osshim.Command("greenhub-no-such-program").Output()
		wantError(t, err, exec.ErrNotFound)

		full := errors.New("sink is full")
		endless := osshim.Command("yes")
		endless.Stdout = writerFunc(func([]byte) (int, error) { return 0, full })
		wantError(t, endless.Run(), full)

		if endless.Start() == nil || endless.Wait() == nil || shell("").Wait() == nil {
			t.Error("a second Start or Wait, or a Wait with no Start, succeeded")
		}
	})
}

func TestUnreadInputDoesNotDelayWait(t *testing.T) {
	inAndOutOfHubs(t, func(t *testing.T) {
		silent, w, err := osshim.Pipe()
		check(t, err)
		defer silent.Close()
		defer w.Close()
		for _, input := range []io.Reader{silent, strings.NewReader(strings.Repeat("x", 1<<20))} {
			cmd := osshim.Command("true")
			cmd.Stdin = input
			check(t, cmd.Run())
		}
	})
}

func TestTimeoutEndsAWaitForAGrandchildsOutput(t *testing.T) {
	hubtest.Run(t, func() {
		r, w := blockingPipe(t)
		defer w.Close() // ends the grandchild
		cmd := shell("cat <&3 &")
		cmd.ExtraFiles, cmd.Stdout = append(cmd.ExtraFiles, r), io.Discard
		check(t, cmd.Start())
		check(t, cmd.WaitExit())
		wantError(t, greenlet.Timeout(brief, cmd.Wait), greenlet.ErrTimeout)
	})
}

func TestAFileIsGivenToTheChild(t *testing.T) {
	hubtest.Run(t, func() {
		f, err := osshim.Create(filepath.Join(t.TempDir(), "out"))
		check(t, err)
		defer f.Close()
		cmd := shell("test ! -p /dev/stdout && echo direct")
		cmd.Stdout = f
		check(t, cmd.Run())
		wantRead(t, io.NewSectionReader(f, 0, 7), "direct\n")
	})
}

func TestPipelineSurvivesTheClosingOfItsPipe(t *testing.T) {
	sent := noise(512 << 10)
	inAndOutOfHubs(t, func(t *testing.T) {
		var got bytes.Buffer
		first, second, third := osshim.Command("cat"), osshim.Command("cat"), osshim.Command("cat")
		out, err := first.StdoutPipe()
		check(t, err)
		in, err := third.StdinPipe()
		check(t, err)
		first.Stdin, second.Stdin, second.Stdout, third.Stdout = bytes.NewReader(sent), out, in, &got
		check(t, errors.Join(third.Start(), second.Start(), out.Close(), in.Close()))
		check(t, errors.Join(first.Run(), second.Wait(), third.Wait()))
		if !bytes.Equal(got.Bytes(), sent) {
			t.Fatalf("got %d bytes that differ from the %d sent", got.Len(), len(sent))
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestInputCutShortFailsWait(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		cmd := osshim.Command("cat")
		cmd.Stdin = readerFunc(func(p []byte) (int, error) {
			greenlet.Current().Kill()
			return len(p), nil
		})
		wantError(t, cmd.Run(), greenlet.ErrKilled)
	})
}

func TestExitedChildKeepsItsResult(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var got bytes.Buffer
		var waiting syncshim.Event
		cmd := shell("echo out; exit 3")
		cmd.Stdout = writerFunc(func(p []byte) (int, error) {
			if err := waiting.Wait(); err != nil {
				return 0, err
			}
			return got.Write(p)
		})
		check(t, cmd.Start())
		check(t, cmd.WaitExit())
		greenlet.Current().Kill()
		waiting.Set()
		err := cmd.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 || got.String() != "out\n" {
			t.Errorf("Wait = %v with output %q", err, &got)
		}
	})
}

func TestShieldedWaitOutlivesTheGreenletThatStartedTheCommand(t *testing.T) {
	testkit.NeedProgram(t, "sh")
	var output strings.Builder
	hubtest.Run(t, func() {
		cmd := osshim.Command("sh", "-c", "sleep 0.1; printf done")
		cmd.Stdout = &output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		greenlet.Spawn(func() error { return greenlet.Shield(cmd.Wait) })
		_ = greenlet.Yield()
	})
	if output.String() != "done" {
		t.Errorf("the output is %q", &output)
	}
}
