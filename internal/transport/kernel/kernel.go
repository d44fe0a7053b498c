// Package kernel is the transport made of the operating system's own sockets, on internal/pollfd.
// Where there is no pollfd, making a socket fails with errors.ErrUnsupported.
package kernel

import "github.com/greenhub/greenhub/internal/transport"

// Network is the machine's real network.
type Network struct{}

var _ transport.Network = Network{}
