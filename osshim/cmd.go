package osshim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Cmd is [exec.Cmd] for greenlets: its pipes and its Wait park only the caller.
// It runs once. Fields without a comment mean what they do there.
//
// A running child takes no [hub.Offload] slot. It costs a goroutine, and outside
// Linux a thread.
type Cmd struct {
	Path        string // a bare name is looked up in PATH by Start
	Args        []string
	Env         []string
	Dir         string
	ExtraFiles  []*os.File
	SysProcAttr *syscall.SysProcAttr

	// An [*os.File] or [*File] is given to the child, and nil is the null device.
	// Anything else, an end of a [Pipe] included, is copied until Wait by a
	// greenlet of Start's hub, so it may use that hub's state and must not block
	// natively. Outside a hub, goroutines copy. Any file, an end of a Pipe
	// included, may be closed once Start has returned.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	Process      *os.Process      // set by Start; signal it, but leave waiting to Cmd
	ProcessState *os.ProcessState // set by Wait

	started, waited bool
	plumbing        plumbing

	exited  event // the child is reaped, and the two below are set
	state   *os.ProcessState
	exitErr error
}

// outputLinger is how long a cancelled Wait gives the output of a child that has
// exited. It is all in the pipe by then, unless a grandchild is still writing.
const outputLinger = 250 * time.Millisecond

var (
	errStarted    = errors.New("osshim: the command was already started; make a new Cmd for each run")
	errNotStarted = errors.New("osshim: the command is not running; call Start first")
	errWaited     = errors.New("osshim: Wait was already called; use WaitExit for further waiters")
)

// Command returns a Cmd that runs the program name with args, through no shell.
func Command(name string, args ...string) *Cmd {
	return &Cmd{Path: name, Args: append([]string{name}, args...)}
}

// Run is Start, then Wait.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Output is Run that returns the standard output, or as much as came before a
// failure. If Stderr is nil, an [*exec.ExitError] holds its last 64 KiB.
func (c *Cmd) Output() ([]byte, error) {
	if err := c.checkUnset("Stdout", c.Stdout != nil); err != nil {
		return nil, err
	}
	var output bytes.Buffer
	var stderr tail
	c.Stdout = &output
	if c.Stderr == nil {
		c.Stderr = &stderr
	}
	err := c.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		exit.Stderr = stderr
	}
	return output.Bytes(), err
}

// CombinedOutput is Run that returns standard output and error together.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	if err := c.checkUnset("Stdout or Stderr", c.Stdout != nil || c.Stderr != nil); err != nil {
		return nil, err
	}
	var output bytes.Buffer
	c.Stdout = &output
	c.Stderr = &output
	err := c.Run()
	return output.Bytes(), err
}

// Start starts the child through [hub.Offload]; a caller that is killed or timed
// out beforehand starts nothing. After a success the caller must call Wait,
// even if it has been killed since.
//
// A caller under [runtime.LockOSThread] forks on its own thread instead, keeping
// the baton, since Pdeathsig, ptrace and namespaces depend on that thread.
func (c *Cmd) Start() error {
	if c.started {
		return errStarted
	}
	c.started = true
	child, err := c.launch()
	c.plumbing.closeChildEnds()
	if err != nil {
		c.plumbing.closeOurEnds()
		return err
	}
	c.Process = child.Process
	native.Go(func() { c.reap(child) })
	c.plumbing.startCopying()
	return nil
}

func (c *Cmd) launch() (*exec.Cmd, error) {
	in, out, errOut, err := c.plumbing.connect(c.Stdin, c.Stdout, c.Stderr)
	if err != nil {
		return nil, err
	}
	start := func() (*exec.Cmd, error) {
		child := exec.Command(c.Path) //nolint:noctx // Wait does the killing
		child.Args = c.Args
		child.Env = c.Env
		child.Dir = c.Dir
		child.ExtraFiles = c.ExtraFiles
		child.SysProcAttr = c.SysProcAttr
		child.Stdin = in
		child.Stdout = out
		child.Stderr = errOut
		return child, child.Start()
	}
	if core.Current().InCallback() || !native.LockedToThread() {
		return offload(start)
	}
	if err := core.Current().Checkpoint(); err != nil {
		return nil, err
	}
	return shielded(start)
}

// reap runs off the hub, so that no zombie is left whatever becomes of it.
func (c *Cmd) reap(child *exec.Cmd) {
	// A Linux process handle can be polled, which saves a thread. If that
	// fails, Wait blocks instead.
	_ = child.Process.WithHandle(func(handle uintptr) { _ = WaitReadable(handle) })
	c.exitErr = child.Wait()
	c.state = child.ProcessState
	c.exited.set()
}

// Wait waits for the child to exit and its output to be copied, then stops
// copying Stdin and closes the command's pipes. An unsuccessful exit is an
// [*exec.ExitError].
//
// If the caller is killed or timed out, Wait kills the child, reaps it and
// returns the cancellation. A child that had already exited keeps its own result,
// provided that its output ends within a quarter of a second. The child's own
// children are not killed; one that keeps an output pipe open delays Wait until it
// closes it, or until the caller is cancelled.
//
// A child need not read all its input, but if the copy of Stdin fails or is killed
// while the child runs, Wait fails.
func (c *Cmd) Wait() error {
	switch {
	case c.Process == nil:
		return errNotStarted
	case c.waited:
		return errWaited
	case core.Current().InCallback():
		return hub.ErrCannotBlock
	}
	c.waited = true
	cancelled := c.WaitExit()
	if cancelled == nil {
		cancelled = c.plumbing.awaitOutput()
	} else if err := c.kill(); err != nil {
		return errors.Join(cancelled, err, c.plumbing.finish())
	}
	if cancelled != nil && !wasKilled(c.state) {
		if _, err := core.Timeout(outputLinger, true, c.plumbing.awaitOutput); err == nil {
			cancelled = nil
		}
	}
	c.ProcessState = c.state
	copyErr := c.plumbing.finish()
	return cmp.Or(cancelled, copyErr, c.exitErr) // a failed copy is often why the child failed
}

// wasKilled reports whether state may be the work of [os.Process.Kill], whose own
// result cannot tell: it succeeds on a child that has exited and is not yet reaped.
func wasKilled(state *os.ProcessState) bool {
	if state == nil {
		return true
	}
	if runtime.GOOS == "windows" {
		return state.ExitCode() == 1
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signal() == syscall.SIGKILL
}

// WaitExit waits for the child to exit. A kill or timeout ends the wait and
// leaves the child running, so it can give a signalled child time to finish. Any
// number of callers may use it once Start has returned. It does not replace Wait.
func (c *Cmd) WaitExit() error {
	if c.Process == nil {
		return errNotStarted
	}
	return c.exited.wait("Cmd.Wait")
}

func (c *Cmd) kill() error {
	err := c.Process.Kill()
	gone := errors.Is(err, os.ErrProcessDone) || c.exited.isSet()
	if err != nil && !gone {
		return fmt.Errorf("osshim: %s is still running: %w", c.Path, err)
	}
	return core.Shield(c.WaitExit)
}

// StdinPipe returns a pipe to the child's standard input. Close it to send end
// of file; Wait closes it otherwise.
func (c *Cmd) StdinPipe() (*File, error) {
	if err := c.checkUnset("Stdin", c.Stdin != nil); err != nil {
		return nil, err
	}
	ours, theirs, err := c.plumbing.pipe(toChild)
	if err == nil {
		c.Stdin = theirs
	}
	return ours, err
}

// StdoutPipe returns a pipe from the child's standard output. Wait closes it,
// so finish reading first, or start the command whose Stdin it is.
func (c *Cmd) StdoutPipe() (*File, error) { return c.outputPipe("Stdout", &c.Stdout) }

// StderrPipe is StdoutPipe for standard error.
func (c *Cmd) StderrPipe() (*File, error) { return c.outputPipe("Stderr", &c.Stderr) }

func (c *Cmd) outputPipe(name string, field *io.Writer) (*File, error) {
	if err := c.checkUnset(name, *field != nil); err != nil {
		return nil, err
	}
	ours, theirs, err := c.plumbing.pipe(fromChild)
	if err == nil {
		*field = theirs
	}
	return ours, err
}

func (c *Cmd) checkUnset(field string, set bool) error {
	if c.started {
		return errStarted
	}
	if set {
		return fmt.Errorf("osshim: the command's %s is already set; leave it nil to capture or pipe it", field)
	}
	return nil
}

// tail keeps the last bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const limit = 64 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-limit):]
	return len(p), nil
}
