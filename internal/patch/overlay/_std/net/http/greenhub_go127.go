//go:build go1.27

package http

// greenHTTP2 tells who speaks HTTP/2 for t, once that is settled: this package,
// a Transport of an older golang.org/x/net/http2, or neither.
func (t *Transport) greenHTTP2() (builtIn bool, external any) {
	return t.h2Transport != nil, t.closeIdleFunc
}

// greenHTTPSIsBuiltIn reports whether this package's HTTP/2, which is in use, is t's handler for https.
func (t *Transport) greenHTTPSIsBuiltIn() bool {
	handlers, _ := t.altProto.Load().(map[string]RoundTripper)
	_, builtIn := handlers["https"].(http2RoundTripper)
	return builtIn
}

// greenShareRegistrations gives a copy what RegisterProtocol keeps outside t.altProto.
func (t *Transport) greenShareRegistrations(pool *Transport) {
	pool.h2Config = t.h2Config
	pool.h3Transport = t.h3Transport
}
