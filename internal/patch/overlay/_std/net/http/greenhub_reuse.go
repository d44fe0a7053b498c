package http

import (
	"io"
	"net"
	"runtime"
)

// A Transport learns from its read loop that a server has closed a kept connection. On a busy
// hub that loop has yet to run, so a greenlet asks the kernel: as it takes a connection from
// the pool, and again before it writes the request, since others run in between.

// greenIsBroken is isBroken for an idle connection. The read loop will still close it.
func (pc *persistConn) greenIsBroken() bool { return pc.isBroken() || pc.greenServerClosed() }

func (pc *persistConn) greenServerClosed() bool {
	return runtime.GreenSwitches() && pc.alt == nil && net.GreenPeerClosed(pc.conn)
}

// greenPendingRequest is a request that is about to be written to a connection.
type greenPendingRequest struct {
	conn    *persistConn
	request *Request
}

// write is Request.write. If it fails with nothing written, the Transport tries another
// connection, provided that it can rewind the body.
func (p greenPendingRequest) write(w io.Writer, usingProxy bool, extra Header, waitForContinue func() bool) error {
	if p.conn.isReused() && p.conn.greenServerClosed() {
		_ = p.request.closeBody() // the closed connection is the error to report
		return errServerClosedIdle
	}
	return p.request.write(w, usingProxy, extra, waitForContinue)
}
