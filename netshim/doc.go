// Package netshim is package net for greenlets: a call that must wait parks only its caller.
//
//	conn, err := netshim.Dial("tcp", "localhost:6379")
//	if err != nil {
//		return err
//	}
//	defer conn.Close()
//	_, err = conn.Write([]byte("PING\r\n")) // other greenlets run while this one waits
//
// It speaks "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6", "unix", "unixgram" and "unixpacket", with
// package net's address syntax, address types, default options and error shapes.
//
// # Waiting
//
// Sockets belong to no hub. Any greenlet of any hub, and any plain goroutine, may use one, all at
// the same time; on a plain goroutine a call simply blocks.
// A call that reads, writes, accepts or waits ends early with a [*net.OpError] that matches, in
// order of precedence:
//
//   - [net.ErrClosed], if the socket is closed;
//   - hub.ErrKilled or hub.ErrTimeout, if the caller is killed or its timeout expires, which leaves
//     the socket usable by others;
//   - [os.ErrDeadlineExceeded], if the socket's deadline passes, and what arrived before it has been
//     read.
//
// Such a call has had no effect, except that Write may have sent the part it reports. Close and
// the Set methods work in a cancelled greenlet, so deferred clean-up runs. A socket that becomes
// unreachable is closed after a garbage collection.
//
// So that a socket that is always ready cannot keep the baton, a Read or Accept yields once its
// greenlet has made 64 socket calls without a switch. A Write that the system has room for does not
// switch, unless 64 Writes alone came before it. [BatchWrites] changes that for one connection.
//
// The first wait of a plain goroutine starts a poller that all of them share, which needs a few
// spare descriptors. A process that has none left gets that error instead of a wait.
//
// # Beyond sockets
//
// [TLSClient], [TLSServer] and [DialTLS] give a TLS connection that greenlets can share. [LookupHost]
// and its relatives, and [Lookup] for any other query, resolve names off the hub. [SocketPair] makes
// two connected sockets, and [FileConn], [AdoptConn] and their relatives bring in those made elsewhere.
//
// # Differences from package net
//
//   - The concrete types are this package's: assert [*TCPConn], not *net.TCPConn.
//   - [net.Buffers] writes its pieces one by one, as its fast path is private to package net.
//   - TCP is plain TCP, never Multipath TCP. There are no raw IP sockets.
//   - [ListenPacket] takes "unixgram" but not "unix", on which no datagram could arrive.
//
// # Without a poller
//
// On Windows, and in a hub given poller.None, package net does the waiting on a goroutine while the
// caller is parked. The rules above hold, with these differences:
//
//   - Nearly every read parks, as does a write of a message, and on Windows any write. In a hub's
//     callback, or under a timeout of zero, a Read can fail although data is waiting in the system.
//   - A Write to a stream hands over 32 KiB at a time. That counts as sent even if the call is then
//     interrupted, so an error can come with a full count. It goes out before anything later. After
//     Close it has a minute to do so, for which the descriptor stays open.
//   - A hub answers for what its calls counted: hub.Run waits for it within the grace period, or
//     fails with hub.ErrShutdownTimeout, and a failure goes to the error handler unless a waiting
//     Write returns it. Outside a hub the next Write or Close returns an earlier failure, but
//     nothing waits at the program's exit.
//   - An interrupted write waits about 10 ms for the system to take its last piece or its datagram,
//     and succeeds if it does. A datagram whose call fails is not sent.
//   - In a hub's callback a write succeeds once it is handed over. The next write on that socket
//     from a callback fails with hub.ErrCannotBlock until that one is out.
//   - What [WaitReadable], [WaitHangup] (up to 256 KiB) or an interrupted call has taken from the
//     system is kept for the next call, but File and SyscallConn do not see it.
//   - [FileConn] and [AdoptConn] give a TCP connection the default delay and keep-alive options.
//   - ReusePort, raw reads and writes that must wait, control data on Unix sockets, the ReadFrom
//     and ReadMsg methods of a "unix" stream, and any [SocketPair] but "unix" fail with
//     [errors.ErrUnsupported]. That pair is a loopback TCP connection underneath.
package netshim
