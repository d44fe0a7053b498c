package cluster_test

import (
	"context"
	"fmt"
	"io"
	"net"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/netshim/server"
)

// Four hubs serve one port. Each counts its own visitors, with no lock.
func Example() {
	port, err := cluster.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer port.Close()
	c := cluster.New[int](cluster.Config{Hubs: 4}, nil)

	go func() {
		defer c.Stop()
		for range 10 {
			conn, err := net.Dial("tcp", port.Addr().String())
			if err != nil {
				panic(err)
			}
			_, _ = io.ReadAll(conn)
			_ = conn.Close()
		}
		counts, err := cluster.CallAll(c, func(n *cluster.Node[int]) (int, error) { return n.State, nil })
		fmt.Println(counts[0]+counts[1]+counts[2]+counts[3], "visitors", err)
	}()

	err = c.Run(context.Background(), func(n *cluster.Node[int]) error {
		return n.Serve(port, &server.Stream{Handler: func(conn net.Conn) error {
			n.State++
			_, err := fmt.Fprintln(conn, "hello from hub", n.Index())
			return err
		}})
	})
	fmt.Println("stopped:", err)
	// Output:
	// 10 visitors <nil>
	// stopped: <nil>
}

// Each key lives on one hub, and the others ask that hub for it.
func ExampleCall() {
	type shard = cluster.Node[map[string]string]
	c := cluster.New(cluster.Config{Hubs: 2}, func(int) map[string]string { return map[string]string{} })
	err := c.Run(context.Background(), func(n *shard) error {
		if n.Index() != 0 {
			return nil // its hub goes on serving messages
		}
		const key = "cat"
		owner := len(key) % c.Size()
		if err := c.Send(owner, func(s *shard) { s.State[key] = "Tom" }); err != nil {
			return err
		}
		name, err := cluster.Call(c, owner, func(s *shard) (string, error) { return s.State[key], nil })
		fmt.Println(name, "lives on hub", owner)
		return err
	})
	fmt.Println(err)
	// Output:
	// Tom lives on hub 1
	// <nil>
}
