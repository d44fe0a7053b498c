//go:build unix

package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

const (
	serverVariable = "GREENHUB_TEST_SERVER"
	busyClients    = 16
)

// Keep-alive clients send request after request, with no retry, until the server tells them to
// close. One more request is certain to be in flight: its handler waits for the signal.
func TestSIGTERMUnderLoadLosesNoRequest(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		if name := os.Getenv(serverVariable); name != "" {
			if name == t.Name() {
				wantError(t, "Run", hub.Run(serveUntilSIGTERM, opts...), nil)
			}
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), ample)
		defer cancel()
		child := exec.CommandContext(ctx, must(os.Executable()), "-test.run=^TestSIGTERMUnderLoadLosesNoRequest$")
		child.Env = append(os.Environ(), serverVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
		child.Stderr = os.Stderr
		output := bufio.NewReader(must(child.StdoutPipe()))
		must(0, child.Start())
		var addr string
		must(fmt.Fscanln(output, &addr))

		var clients, warm sync.WaitGroup
		var answered [busyClients + 1]int
		for i := range answered {
			warm.Add(1)
			clients.Go(func() {
				warmed := sync.OnceFunc(warm.Done)
				defer warmed()
				err := keepAsking(addr, func() (path string) {
					answered[i]++
					if answered[i] < 5 {
						return "/"
					}
					warmed()
					if i == busyClients {
						return "/held"
					}
					return "/"
				})
				wantError(t, "client", err, nil)
			})
		}
		warm.Wait()
		expect(t, output, "held\n")
		must(0, child.Process.Signal(syscall.SIGTERM))
		clients.Wait()

		total := 0
		for _, n := range answered {
			total += n
		}
		expect(t, output, fmt.Sprintln("served", total))
		rest := must(io.ReadAll(output))
		if err := child.Wait(); err != nil {
			t.Errorf("server: %v\n%s", err, rest)
		}
	})
}

// keepAsking makes requests on one connection until a response says to close it.
func keepAsking(addr string, next func() (path string)) error {
	c, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer c.Close()
	for replies := bufio.NewReader(c); ; {
		path := next()
		fmt.Fprintf(c, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path)
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || string(body) != path {
			return errors.Join(fmt.Errorf("got %s, %q", response.Status, body), err)
		}
		if response.Close {
			return nil
		}
	}
}

func serveUntilSIGTERM() error {
	served := 0
	var terminated syncshim.Event
	srv := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			fmt.Println("held")
			must(0, terminated.Wait())
		}
		must(0, timeshim.Sleep(2*time.Millisecond))
		served++
		send(w, r.URL.Path)
	})}
	l := listen()
	serving := greenlet.Spawn(func() error { return srv.Serve(l) })
	defer osshim.HandleSignal(func(os.Signal) error {
		terminated.Set()
		return srv.Shutdown(2 * ample)
	}, syscall.SIGTERM)()
	fmt.Println(l.Addr())
	if err := greenlet.JoinAll(serving); err != nil {
		return err
	}
	fmt.Println("served", served)
	return nil
}
