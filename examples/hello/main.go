// Hello runs a TCP server and 1,000 clients in one hub. Each client sleeps for
// 100 ms before it speaks, yet the whole run takes a fraction of a second, not
// 100: a greenlet that blocks hands the hub to the others.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

const (
	clients = 1000
	nap     = 100 * time.Millisecond
)

func main() {
	if err := hub.Run(func() error { return run(os.Stdout) }); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	listener, err := netshim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	greenlet.Spawn(func() error { return serve(listener) })

	start := timeshim.Now()
	greeted := 0 // shared by every client with no lock: only one greenlet runs at a time
	visitors := make([]*greenlet.Greenlet, clients)
	for i := range visitors {
		visitors[i] = greenlet.Spawn(func() error {
			if err := visit(listener.Addr().String(), fmt.Sprint("client ", i)); err != nil {
				return err
			}
			greeted++
			return nil
		})
		// Let the server accept as we go: some systems queue only 128 connections.
		if err := greenlet.Yield(); err != nil {
			return err
		}
	}
	if err := greenlet.JoinAll(visitors...); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%d clients each slept %v and were greeted, in %v on one hub.\n",
		greeted, nap, timeshim.Since(start).Round(time.Millisecond))
	return err
}

// serve greets each connection in a greenlet of its own, until the listener is closed.
func serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		greeter := greenlet.Spawn(func() error { return greet(conn) })
		greeter.Link(func(*greenlet.Greenlet) { conn.Close() }) // runs however the greeter ends
	}
}

func greet(conn net.Conn) error {
	name, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return err
	}
	_, err = io.WriteString(conn, "hello, "+name)
	return err
}

// visit connects, sleeps, gives its name and checks the greeting.
func visit(address, name string) error {
	conn, err := netshim.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := timeshim.Sleep(nap); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(conn, name); err != nil {
		return err
	}
	greeting, err := io.ReadAll(conn)
	if err != nil {
		return err
	}
	if string(greeting) != "hello, "+name+"\n" {
		return fmt.Errorf("%s was greeted with %q", name, greeting)
	}
	return nil
}
