package netshim

import (
	"errors"
	"fmt"
	"net"

	"github.com/greenhub/greenhub/internal/transport"
)

// BatchWrites says whether a Write to c may park until its hub sends the Writes of several
// greenlets together, which saves CPU on the channel baton. Either way, a Write returns only once
// the system has the data. It takes the same connections as [WaitHangup].
//
// Turn it off if a native lock, such as a sync.Mutex, is held around Write and another greenlet may
// want it: that one would wait with the baton, and freeze the hub. A Write that the system can take
// at once then never switches, except on Windows. Turn it on only if there is no such lock.
//
// Until this is called, a hub batches only replies on an accepted connection, once eight Writes in
// a row have each answered a Read. It stops for good when a second greenlet or a plain goroutine
// uses the connection, or TLS starts on it. Dialled and hijacked connections are not batched.
func BatchWrites(c net.Conn, on bool) error {
	inner, err := underlying("BatchWrites", c)
	if err != nil {
		return err
	}
	stream, ok := inner.opened().(transport.Served)
	if !ok || inner.protocol.IsDatagram() {
		return inner.localError("set", fmt.Errorf("only Writes to a stream are batched: %w", errors.ErrUnsupported))
	}
	stream.BatchWrites(on)
	return nil
}
