//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	serviceVariable = "GREENHUB_TEST_SERVICE"
	waitLimit       = 30 * time.Second
)

// TestMain makes the test binary double as the service.
func TestMain(m *testing.M) {
	if os.Getenv(serviceVariable) != "" {
		main()
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGuideShowsThisCode(t *testing.T) {
	source, err := os.ReadFile("main.go")
	must(t, err)
	guide, err := os.ReadFile("../../docs/porting.md")
	must(t, err)
	_, code, found := strings.Cut(string(source), "\n)\n\n")
	if !found || !strings.Contains(string(guide), "```go\n"+code+"```") {
		t.Error("docs/porting.md must show main.go, from the end of its imports")
	}
}

func TestServiceAnswersAndStopsGracefully(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	self, err := os.Executable()
	must(t, err)
	service := exec.CommandContext(ctx, self)
	service.Env = append(os.Environ(), serviceVariable+"=1", "GORACE=atexit_sleep_ms=0")
	var complaints strings.Builder
	service.Stderr = &complaints
	output, err := service.StdoutPipe()
	must(t, err)
	must(t, service.Start())
	var address string
	_, err = fmt.Fscanln(output, &address)
	must(t, err)

	producer, consumer := dial(t, address), dial(t, address)
	producer.ask("put sweep", "ok")
	producer.ask("put mop", "ok")
	consumer.ask("rest", "say put JOB or take")
	consumer.ask("take", "1 sweep")
	producer.ask("take", "2 mop")

	must(t, service.Process.Signal(syscall.SIGTERM))
	consumer.ask("take", "timeout") // a second into the grace period
	must(t, producer.Close())
	must(t, consumer.Close())
	if err := service.Wait(); err != nil || complaints.Len() > 0 {
		t.Errorf("the service ended with %v, saying %q", err, complaints.String())
	}
}

type client struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func dial(t *testing.T, address string) client {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, waitLimit)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(waitLimit)))
	return client{conn, t, bufio.NewReader(conn)}
}

func (c client) ask(request, want string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c, request)
	must(c.t, err)
	if got, err := c.replies.ReadString('\n'); err != nil || got != want+"\n" {
		c.t.Fatalf("%s: got %q, %v; want %q", request, got, err, want)
	}
}
