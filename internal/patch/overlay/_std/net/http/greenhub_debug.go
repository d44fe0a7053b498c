package http

import (
	"context"
	"net"
	"runtime"
)

// Serve keeps a server of the debug page beside the hub, where it answers during a stall.
// The calling greenlet waits for it, and can be killed as it could in Accept.
func (s *Server) Serve(l net.Listener) error {
	if !runtime.GreenSwitches() || !s.greenRunsOnlyDebugPage(l) {
		return s.ServeUnpatched(l)
	}
	ended := make(chan error, 1)
	hidden := runtime.GreenDetour()
	go func() { ended <- s.ServeUnpatched(l) }()
	runtime.GreenRestore(hidden)

	stop := func(error) { l.Close() }
	_, err := context.GreenCall(stop, func() (struct{}, error) { return struct{}{}, <-ended })
	return err
}

// greenRunsOnlyDebugPage reports whether serving l calls none of the user's code,
// which may share state with greenlets and so must stay on the hub.
func (s *Server) greenRunsOnlyDebugPage(l net.Listener) bool {
	_, isPage := s.Handler.(interface{ GreenhubDebugPage() })
	_, isTCP := l.(*net.TCPListener)
	_, isUnix := l.(*net.UnixListener)
	hasHook := s.BaseContext != nil || s.ConnContext != nil || s.ConnState != nil
	isStandardListener := isTCP || isUnix
	return isPage && isStandardListener && !hasHook
}
