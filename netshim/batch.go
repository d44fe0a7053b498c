package netshim

import (
	"errors"
	"fmt"
	"net"

	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// BatchWrites says when a Write to c may switch although the system has room for it. In every
// case a Write returns only once the system has the data. It takes the same connections as
// [WaitHangup].
//
// Until it is called, a Write switches only if it is the greenlet's 65th in a row, with no switch
// and no other kind of socket call in between. It sends its data first.
//
// With on, a Write may also park until its hub sends the Writes of several greenlets together,
// which saves CPU on the channel baton. It sends what its buffer held at the call. But other
// greenlets run before it returns, so the writer must hold no native lock, such as a sync.Mutex,
// that one of them could want: that one would wait with the baton, and freeze the hub.
//
// With on false, as for a hijacked connection, only Writes to c count, so that one greenlet can
// write to any number of connections under a native lock. The 1,025th in a row lets other greenlets
// run, except that no Read of c returns data meanwhile: its reader may want the writer's lock.
// A Read that has its data therefore waits, even if cancelled, until the writer parks or stops.
//
// On Windows every Write switches.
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

// pacerOf returns what decides when c's Writes switch, or nil if c is not ours.
func pacerOf(c net.Conn) *wait.Pacer {
	type paced interface{ Pacer() *wait.Pacer }
	if stream, ok := streamOf(c).(paced); ok {
		return stream.Pacer()
	}
	if served, ok := c.(paced); ok { // This is a wrapped connection of server.HTTP.
		return served.Pacer()
	}
	return nil
}
