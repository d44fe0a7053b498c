//go:build !unix

package netshim

import (
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/portable"
)

// machine returns the real network. This system has no poller.
func machine() transport.Machine { return portable.Network{} }
