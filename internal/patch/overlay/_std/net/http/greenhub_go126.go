//go:build !go1.27

package http

// greenHTTP2 tells who speaks HTTP/2 for t, once that is settled: this package,
// a Transport of golang.org/x/net/http2, or neither.
func (t *Transport) greenHTTP2() (builtIn bool, external any) {
	if _, builtIn := t.h2transport.(*http2Transport); builtIn {
		return true, nil
	}
	return false, t.h2transport
}

// greenHTTPSIsBuiltIn reports whether this package's HTTP/2, which is in use, is t's
// handler for https. In this release it is not used otherwise.
func (t *Transport) greenHTTPSIsBuiltIn() bool { return true }

// greenShareRegistrations gives a copy what RegisterProtocol keeps outside t.altProto,
// which in this release is nothing.
func (t *Transport) greenShareRegistrations(*Transport) {}
