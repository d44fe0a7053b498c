//go:build unix

// Package kernel is the transport made of the operating system's own sockets, on internal/transport/pollfd.
package kernel

import (
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/resolver"
)

// Network is the machine's real network.
type Network struct{ resolver.System }

var _ transport.Machine = Network{}
