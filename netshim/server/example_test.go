package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
)

func ExampleStream() {
	err := hub.Run(func() error {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		visitors := 0 // shared by the handlers, with no lock
		s := &server.Stream{Limit: 100, Handler: func(c net.Conn) error {
			visitors++
			_, err := fmt.Fprint(c, "hello, visitor ", visitors)
			return err
		}}
		serving := greenlet.Spawn(func() error { return s.Serve(listener) })

		c, err := netshim.Dial("tcp", listener.Addr().String())
		if err != nil {
			return err
		}
		defer c.Close()
		greeting, err := io.ReadAll(c)
		fmt.Println(string(greeting))
		return errors.Join(err, s.Shutdown(5*time.Second), serving.Join())
	})
	fmt.Println(err)
	// Output:
	// hello, visitor 1
	// <nil>
}

func ExampleDatagram() {
	err := hub.Run(func() error {
		socket, err := netshim.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		shout := &server.Datagram{Handler: func(c net.PacketConn, data []byte, from net.Addr) error {
			_, err := c.WriteTo(bytes.ToUpper(data), from)
			return err
		}}
		greenlet.Spawn(func() error { return shout.Serve(socket) })

		c, err := netshim.Dial("udp", socket.LocalAddr().String())
		if err != nil {
			return err
		}
		defer c.Close()
		if _, err := c.Write([]byte("hello")); err != nil {
			return err
		}
		reply := make([]byte, 16)
		n, err := c.Read(reply)
		fmt.Println(string(reply[:n]))
		return err
	})
	fmt.Println(err)
	// Output:
	// HELLO
	// <nil>
}

func ExampleHTTP() {
	err := hub.Run(func() error {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		hits := map[string]int{} // shared by the handlers, with no lock
		mux := http.NewServeMux()
		mux.HandleFunc("GET /{page}", func(w http.ResponseWriter, r *http.Request) {
			hits[r.PathValue("page")]++
			fmt.Fprint(w, hits)
		})
		srv := &server.HTTP{Handler: mux, Limit: 100}
		serving := greenlet.Spawn(func() error { return srv.Serve(listener) })

		page, err := hub.Offload(func(context.Context) ([]byte, error) {
			defer http.DefaultClient.CloseIdleConnections()
			response, err := http.Get("http://" + listener.Addr().String() + "/home")
			if err != nil {
				return nil, err
			}
			defer response.Body.Close()
			return io.ReadAll(response.Body)
		})
		fmt.Println(string(page))

		// As a SIGTERM handler would; requests in flight get to finish.
		return errors.Join(err, srv.Shutdown(5*time.Second), serving.Join())
	})
	fmt.Println(err)
	// Output:
	// map[home:1]
	// <nil>
}

func ExampleStream_WhenStopping() {
	err := hub.Run(func() error {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		var news syncshim.Queue[string]
		s := new(server.Stream)
		s.Handler = func(c net.Conn) error {
			for {
				var item string
				chosen, err := syncshim.Select(news.Into(&item), syncshim.Ready(s.WhenStopping()))
				if err != nil {
					return err
				}
				if chosen == 1 {
					_, err := fmt.Fprint(c, "goodbye")
					return err
				}
				if _, err := fmt.Fprintln(c, item); err != nil {
					return err
				}
			}
		}
		serving := greenlet.Spawn(func() error { return s.Serve(listener) })

		c, err := netshim.Dial("tcp", listener.Addr().String())
		if err != nil {
			return err
		}
		defer c.Close()
		if err := errors.Join(news.Put("hello"), s.Shutdown(5*time.Second), serving.Join()); err != nil {
			return err
		}
		heard, err := io.ReadAll(c)
		fmt.Println(string(heard))
		return err
	})
	fmt.Println(err)
	// Output:
	// hello
	// goodbye
	// <nil>
}
