package child

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A Program is a running server or tool, watched from outside so that all are
// measured alike, whatever their language.
type Program struct {
	cmd    *exec.Cmd
	output *os.File // standard output and error
	lines  *bufio.Reader
	ended  chan struct{}
	err    error // set before ended is closed
}

// Launch starts a program on the given cores, or any if there are none. It is
// killed when ctx ends or this process dies. Launch needs Linux.
func Launch(ctx context.Context, cores []int, argv ...string) (*Program, error) {
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	p := &Program{
		cmd:    exec.CommandContext(ctx, argv[0], argv[1:]...),
		output: output, lines: bufio.NewReader(output), ended: make(chan struct{}),
	}
	p.cmd.Stdout = sink
	p.cmd.Stderr = sink
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // it is never unlocked: the program inherits this thread's cores, and dies with it
		err := startTied(cores, p.cmd)
		started <- err
		if err == nil {
			p.err = p.cmd.Wait()
			close(p.ended)
		}
	}()
	if err := <-started; err != nil {
		output.Close()
		return nil, err
	}
	return p, nil
}

// Await reads output up to a line that matches, and returns its submatches.
func (p *Program) Await(pattern *regexp.Regexp) ([]string, error) {
	var said strings.Builder
	for {
		line, err := p.lines.ReadString('\n')
		if match := pattern.FindStringSubmatch(line); match != nil {
			return match, nil
		}
		said.WriteString(line)
		if err != nil {
			return nil, fmt.Errorf("%s ended without saying %q:\n%s", p.cmd.Path, pattern, &said)
		}
	}
}

// HangUp sends SIGHUP.
func (p *Program) HangUp() error { return p.cmd.Process.Signal(syscall.SIGHUP) }

// TotalCPUTime returns the user and system time of a program for which Wait has returned.
func (p *Program) TotalCPUTime() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Wait returns the rest of the output once the program has ended. It fails
// unless the exit was clean.
func (p *Program) Wait() (string, error) {
	rest, _ := io.ReadAll(p.lines) // a second Wait finds the pipe closed, and nothing more to read
	p.output.Close()
	<-p.ended
	if p.err != nil {
		return string(rest), fmt.Errorf("%s: %w\n%s", p.cmd.Path, p.err, rest)
	}
	return string(rest), nil
}

// Kill ends the program, and returns the output that has not been read.
func (p *Program) Kill() string {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	rest, _ := p.Wait()
	return rest
}
