package overlay

const exposed = "fd.GreenExpose()"

// ioEdits make the I/O of packages net and os that of a greenlet.
var ioEdits = []edit{
	// Sockets wait on their hub's poller.
	{"internal/poll/fd_poll_runtime.go", "pollDesc", addField, "green greenSource"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.close", prepend, "pd.green.close()"},
	{"internal/poll/fd_unix.go", "FD.Init", prepend, "fd.greenInit(net, pollable)"},
	{"internal/poll/fd_unix.go", "FD.Read", redirect, "ignoringEINTRIO -> fd.greenRead"},
	{"internal/poll/fd_unix.go", "FD.Write", redirect, "ignoringEINTRIO -> fd.greenWrite"},
	{"internal/poll/fd_unix.go", "FD.Read", redirect, "fd.pd.prepareRead -> fd.pd.greenPrepareRead"},
	{"internal/poll/fd_unix.go", "FD.Write", redirect, "fd.pd.prepareWrite -> fd.pd.greenPrepareWrite"},
	{"internal/poll/fd_unix.go", "FD.RawRead", prepend, exposed},
	{"internal/poll/fd_unix.go", "FD.RawWrite", prepend, exposed},
	{"internal/poll/fd_unix.go", "FD.Dup", prepend, exposed},
	{"internal/poll/fd_posix.go", "FD.RawControl", prepend, exposed},
	{"net/file_posix.go", "newFileFD", wrap, ""},
	{"internal/poll/fd_mutex.go", "FD.writeUnlock", finish, "fd.greenEndWrite()"},

	// A server's background read starts only once it has something to find.
	{"net/http/server.go", "connReader", addField, "green greenReader"},
	{"net/http/server.go", "conn.serve", prepend, "defer c.greenEndServe()"},
	{"net/http/server.go", "connReader.startBackgroundRead", prepend, "if cr.greenPostponeRead() { return }"},
	{"net/http/server.go", "connReader.abortPendingRead", prepend, "if cr.greenWithdrawRead() { return }"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.evict", finish, "pd.green.postponed.start()"},

	// A call does not fail only because its hub was too busy to make it in time.
	{"internal/poll/fd_poll_runtime.go", "setDeadlineImpl", redirect, "runtime_pollSetDeadline -> fd.greenSetDeadline"},
	{"internal/poll/fd_unix.go", "FD.ReadMsg", wrap, ""},
	{"internal/poll/splice_linux.go", "spliceDrain", wrap, ""},
	{"net/http/transport.go", "Transport.queueForIdleConn", redirect, "pconn.isBroken -> pconn.greenIsBroken"},
	{"net/http/transport.go", "persistConn.writeLoop", redirect, "wr.req.Request.write -> greenPendingRequest{pc, wr.req.Request}.write"},

	// Kill and Timeout fail I/O.
	{"runtime/netpoll.go", "netpollcheckerr", prepend, "if greenInterrupted() { return pollErrTimeout }"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.prepare", wrap, ""},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.wait", wrap, ""},
	{"internal/poll/fd_unix.go", "FD.RawRead", redirect, "fd.pd.prepareRead -> fd.pd.greenPreparePeek"},
	{"internal/poll/fd_unix.go", "FD.Accept", wrap, ""},
	{"net/fd_unix.go", "netFD.connect", prepend, "if err := runtime.GreenBeginDial(); err != nil { return nil, err }"},
	{"crypto/tls/conn.go", "Conn", addField, "green greenConn"},
	{"crypto/tls/conn.go", "Conn.Read", wrap, ""},
	{"crypto/tls/conn.go", "Conn.Write", wrap, ""},
	{"crypto/tls/conn.go", "Conn.closeNotify", prepend, "defer runtime.GreenAdmitWrites(runtime.GreenAdmitWrites(true))"},
	{"net/dial.go", "sysDialer.dialParallel", wrap, ""},
	{"net/lookup.go", "Resolver.lookupIPAddr", wrap, ""},
	{"net/http/client.go", "send", wrap, ""},
	{"net/http/roundtrip.go", "Transport.RoundTrip", redirect, "t.roundTrip -> t.greenRoundTrip"},
	{"net/http/transport.go", "Transport.prepareTransportCancel", prepend, "req = greenOriginal(req)"},
	{"net/http/transport.go", "persistConn.mapRoundTripError", prepend, "if greenGaveUp(req.Request) { return err }"},
	{"database/sql/sql.go", "DB.conn", wrap, ""},

	// Descriptors that block in the kernel.
	{"internal/poll/fd_unix.go", "FD", addField, "greenWriters, greenKind int32"},
	{"internal/poll/fd_unix.go", "FD.Read", wrap, ""},
	{"internal/poll/fd_unix.go", "FD.Write", wrap, ""},
	{"internal/poll/splice_linux.go", "Splice", prepend, "if dst.greenCopiesPlainly() || src.greenCopiesPlainly() { return 0, false, nil }"},
	{"internal/poll/sendfile_unix.go", "SendFile", prepend, "if dstFD.greenCopiesPlainly() || runtime.GreenSwitches() && !greenRegular(int(src)) { return 0, nil, false }"},
}
