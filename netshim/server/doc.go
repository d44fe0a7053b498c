// Package server runs a greenlet for each connection, datagram or HTTP request.
//
//	listener, err := netshim.Listen("tcp", ":7")
//	if err != nil {
//		return err
//	}
//	echo := &server.Stream{Limit: 1000, Handler: func(c net.Conn) error {
//		_, err := io.Copy(c, c)
//		return err
//	}}
//	return echo.Serve(listener)
//
// [Stream] serves connections, with or without TLS, and [Datagram] serves packets. [HTTP] serves
// requests, and [Handler] brings those of any [net/http.Server] into a hub. Handlers are
// greenlets of one hub, so the state they share needs no lock. They are children of the greenlet in
// Serve, and inherit its values.
//
// A serving call owns what it is given: by the time it returns, for whatever reason, its socket is
// closed and its handlers have ended.
//
// When a hub's main returns, its greenlets are killed, handlers included. For a graceful
// end, call Shutdown first.
package server
