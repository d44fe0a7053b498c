//go:build unix

package kernel

import "github.com/greenhub/greenhub/internal/transport"

func (s *socket) Pending() (pending bool) {
	_ = s.fd.Inspect(func(sysfd int) error { // This fails only on a closed socket, where nothing waits.
		pending = transport.HasInput(uintptr(sysfd))
		return nil
	})
	return pending
}
