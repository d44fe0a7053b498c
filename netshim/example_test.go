package netshim_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
)

// A server and its client, both in blocking style, share one hub.
func Example() {
	err := hub.Run(func() error {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		server := greenlet.Spawn(func() error {
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = io.WriteString(conn, "hello from a greenlet")
			return err
		})

		conn, err := netshim.Dial("tcp", l.Addr().String())
		if err != nil {
			return err
		}
		defer conn.Close()
		greeting, err := io.ReadAll(conn)
		fmt.Println(string(greeting))
		return errors.Join(err, server.Join())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: hello from a greenlet
}

// A timeout ends a wait for a datagram, and the socket stays usable.
func ExampleListenPacket() {
	err := hub.Run(func() error {
		conn, err := netshim.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer conn.Close()
		receive := func() error {
			p := make([]byte, 1500)
			n, _, err := conn.ReadFrom(p)
			if err == nil {
				fmt.Println("received:", string(p[:n]))
			}
			return err
		}

		err = greenlet.Timeout(time.Millisecond, receive)
		fmt.Println("timed out:", errors.Is(err, greenlet.ErrTimeout))

		if _, err := conn.WriteTo([]byte("note to self"), conn.LocalAddr()); err != nil {
			return err
		}
		return receive()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// timed out: true
	// received: note to self
}

// A server notices that its client has gone without reading what the client sent.
func ExampleWaitHangup() {
	err := hub.Run(func() error {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		client := greenlet.Spawn(func() error {
			conn, err := netshim.Dial("tcp", l.Addr().String())
			if err != nil {
				return err
			}
			defer conn.Close()
			_, err = io.WriteString(conn, "goodbye")
			return err
		})

		conn, err := l.Accept()
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := netshim.WaitHangup(conn); err != nil {
			return err
		}
		unread, err := io.ReadAll(conn)
		fmt.Printf("the client left, and %q was still there\n", unread)
		return errors.Join(err, client.Join())
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: the client left, and "goodbye" was still there
}
