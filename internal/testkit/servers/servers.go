//go:build linux

// Package servers starts other projects' servers for a test, on loopback, and ends them with it.
package servers

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// Loopback is the only address that a server may listen on.
	Loopback = "127.0.0.1"
	nobody   = 65534
)

// Home is a server's private directory, and the user who owns it.
type Home struct {
	Dir  string
	user *syscall.Credential // nil for the test's own
}

// NewHome returns a Home that is removed when t ends.
func NewHome(t *testing.T) Home {
	t.Helper()
	dir, err := os.MkdirTemp("", "greenhub-server-") // another user cannot reach t.TempDir
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	if os.Geteuid() != 0 {
		return Home{Dir: dir}
	}
	check(t, os.Chown(dir, nobody, nobody))
	return Home{dir, &syscall.Credential{Uid: nobody, Gid: nobody}}
}

// command returns a command that ends with t, or with the process if that crashes.
func (h Home) command(t *testing.T, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = h.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.user, Pdeathsig: syscall.SIGINT}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) } // each server drops its clients and exits
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Serve starts a server on a free port and returns its address once it is ready, which
// it says in the words given in lower case.
func (h Home) Serve(t *testing.T, ready string, argv func(port string) []string) (address string) {
	t.Helper()
	var err error
	for range 3 { // another process may take the port first
		port := FreePort(t)
		err = start(t, h.command(t, argv(port)...), ready)
		if err == nil {
			return net.JoinHostPort(Loopback, port)
		}
	}
	t.Fatal(err)
	return ""
}

// start waits for the server's own word that it listens. A trial connection
// might reach a stranger on the same port.
func start(t *testing.T, cmd *exec.Cmd, ready string) error {
	t.Helper()
	output, input, err := os.Pipe()
	check(t, err)
	cmd.Stdout = input
	cmd.Stderr = input
	err = cmd.Start()
	input.Close()
	t.Cleanup(func() {
		_ = cmd.Wait() // it reports the interrupt
		output.Close()
	})
	check(t, err)

	check(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	var log strings.Builder
	lines := bufio.NewScanner(io.TeeReader(output, &log))
	for lines.Scan() {
		if strings.Contains(strings.ToLower(lines.Text()), ready) {
			check(t, output.SetReadDeadline(time.Time{}))
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would stall the server
			return nil
		}
	}
	check(t, lines.Err())
	return fmt.Errorf("%s exited before it was ready:\n%s", cmd.Path, &log)
}

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(Loopback, "0"))
	check(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	check(t, err)
	return port
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
