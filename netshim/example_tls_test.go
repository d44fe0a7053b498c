package netshim_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
)

// Both ends of a TLS session, over a socket pair, in one hub.
func ExampleTLSConn() {
	serverConfig, clientConfig, err := testcert.Generate() // stands in for your own two tls.Configs
	if err != nil {
		log.Fatal(err)
	}
	err = hub.Run(func() error {
		near, far, err := netshim.SocketPair("unix")
		if err != nil {
			return err
		}
		server := greenlet.Spawn(func() error {
			conn := netshim.TLSServer(far, serverConfig)
			defer conn.Close()
			_, err := io.WriteString(conn, "for your eyes only")
			return err
		})

		conn := netshim.TLSClient(near, clientConfig)
		defer conn.Close()
		secret, err := io.ReadAll(conn)
		if err != nil {
			return err
		}
		fmt.Println(string(secret))
		return server.Join()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: for your eyes only
}

// Any method of a net.Resolver can run off the hub.
func ExampleLookup() {
	err := hub.Run(func() error {
		port, err := netshim.Lookup(func(ctx context.Context) (int, error) {
			return net.DefaultResolver.LookupPort(ctx, "tcp", "https")
		})
		fmt.Println(port)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 443
}
