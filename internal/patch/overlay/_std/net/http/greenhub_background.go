package http

import (
	"crypto/tls"
	"net"
	"runtime"
	"time"
)

// A server reads in the background of each request, to learn if the client goes. That read seldom
// finds anything, so a hub postpones it until it would. Meanwhile it counts as under way.

// greenReader is the patch's part of a connReader, whose lock guards it.
type greenReader struct {
	// A postponed read is no wait that its hub can see. So from the first on, the connection
	// holds the hub, which might otherwise report a deadlock that the client could end.
	release func()
	served  bool // conn.serve has ended
}

// greenEndServe ends conn.serve.
func (c *conn) greenEndServe() {
	cr := c.r
	if cr == nil {
		return
	}
	cr.lock()
	defer cr.unlock()
	cr.green.served = true
	if cr.green.release != nil {
		cr.green.release()
	}
}

// greenBackgroundRead is the job that is postponed.
type greenBackgroundRead connReader

func (r *greenBackgroundRead) Run() { (*connReader)(r).backgroundRead() }

// greenPostponeRead begins startBackgroundRead, and reports whether it has done all of that.
func (cr *connReader) greenPostponeRead() bool {
	if !runtime.GreenSwitches() {
		return false
	}
	cr.lock()
	defer cr.unlock()
	if cr.inRead || cr.hasByte || cr.green.served {
		return false
	}
	if secure, ok := cr.rwc.(*tls.Conn); ok && !tls.GreenDrained(secure) {
		return false
	}
	if !net.GreenPostponeRead(cr.greenSocket(), (*greenBackgroundRead)(cr)) {
		return false
	}
	if cr.green.release == nil {
		cr.green.release = runtime.GreenHold()
	}
	cr.inRead = true
	_ = cr.rwc.SetReadDeadline(time.Time{}) // it fails only once closed, which the read will find
	return true
}

// greenWithdrawRead begins abortPendingRead, and reports whether it has done all of that.
func (cr *connReader) greenWithdrawRead() bool {
	socket := cr.greenSocket()
	if !net.GreenReadPostponed(socket) {
		return false
	}
	cr.lock()
	defer cr.unlock()
	if !net.GreenWithdrawRead(socket) {
		return false
	}
	cr.inRead = false
	return true
}

// greenSocket returns the connection that is beneath TLS, if there is that.
func (cr *connReader) greenSocket() net.Conn {
	if secure, ok := cr.rwc.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return cr.rwc
}
