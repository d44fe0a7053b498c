package netshim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/netshim"
)

func TestMisuseIsNamed(t *testing.T) {
	t.Parallel()
	c, _ := connPair(t, "tcp")
	raw, err := c.(*netshim.TCPConn).SyscallConn()
	noError(t, err)
	for want, calls := range map[string][]func() error{
		"needs a function": {
			func() error { return errOf(netshim.Lookup[int](nil)) },
			func() error { return raw.Control(nil) },
			func() error { return raw.Read(nil) },
			func() error { return raw.Write(nil) },
		},
		"need a connection": {func() error { return netshim.TLSClient(nil, nil).Close() }},
		"a zero connection": {
			new(netshim.TCPConn).Close,
			new(netshim.UnixConn).CloseWrite,
			func() error { _, _, err := new(netshim.UDPConn).ReadFrom(nil); return err },
		},
		"a zero listener": {new(netshim.TCPListener).Close, new(netshim.UnixListener).Close},
		"a zero TLSConn":  {new(netshim.TLSConn).Handshake, new(netshim.TLSConn).Close},
	} {
		for i, call := range calls {
			func() {
				defer func() {
					if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
						t.Errorf("call %d panicked with %q, want %q", i, got, want)
					}
				}()
				_ = call()
			}()
		}
	}
}
