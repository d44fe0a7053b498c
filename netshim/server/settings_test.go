package server_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
)

func TestHandlersSeeTheServerAsConfigured(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		for _, config := range []*tls.Config{nil, serverTLS} {
			var configured *http.Server
			var hookRan syncshim.Event
			s := serveSite(listen(), clientTLS, &server.HTTP{
				TLSConfig: config,
				Configure: func(srv *http.Server) {
					configured = srv
					srv.RegisterOnShutdown(hookRan.Set)
				},
				Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					srv := r.Context().Value(http.ServerContextKey).(*http.Server)
					wantEqual(t, "server", srv, configured)
					wantEqual(t, "untouched", srv.Protocols == nil && srv.ConnState == nil && srv.TLSNextProto == nil, true)
				}),
			})
			wantEqual(t, "HTTP/2", s.get("/").ProtoMajor == 2, config != nil)
			s.stop(t)
			until(t, "the shutdown hook", hookRan.IsSet)
		}
	})
}

func TestHandshakeSeesTheConnectionsContext(t *testing.T) {
	type key struct{}
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		for _, bare := range []bool{false, true} {
			seen := make(chan bool, 1)
			config := serverTLS.Clone()
			config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				ctx := hello.Context()
				seen <- ctx.Value(key{}) != nil && ctx.Value(http.LocalAddrContextKey) != nil && ctx.Value(http.ServerContextKey) != nil
				return nil, nil
			}
			s := serveSite(listen(), clientTLS, &server.HTTP{TLSConfig: config, Handler: http.NotFoundHandler(), Configure: func(srv *http.Server) {
				srv.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { return context.WithValue(ctx, key{}, 1) }
				if bare {
					srv.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"other": nil}
				}
			}})
			must(0, s.get("/").err)
			wantEqual(t, "values", <-seen, true)
			s.stop(t)
		}
	})
}

func TestHTTP2IsNotOfferedIfNetHTTPHasItOff(t *testing.T) {
	t.Setenv("GODEBUG", "http2server=0")
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		s := serveSite(listen(), clientTLS, &server.HTTP{TLSConfig: serverTLS, Handler: http.NotFoundHandler(), Configure: func(srv *http.Server) {
			srv.Protocols = new(http.Protocols)
			srv.Protocols.SetHTTP1(true)
			srv.Protocols.SetHTTP2(true)
		}})
		defer s.stop(t)
		wantEqual(t, "protocol", s.get("/").Proto, "HTTP/1.1")
	})
}

func TestUndeclaredTrailerUnderRequestTimeout(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{RequestTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(io.ReadAll(r.Body))
			send(w, r.Trailer.Get("Sum"))
		})}
	}, func(c net.Conn) {
		send(c, "POST / HTTP/1.1\r\n"+host+chunked+"\r\n1\r\na\r\n0\r\nSum: 7\r\n\r\n")
		wantEqual(t, "trailer", readReply(bufio.NewReader(c)).text, "7")
	})
}

func TestNothingIsServedAfterAmbiguousFraming(t *testing.T) {
	for _, request := range []string{
		"POST / HTTP/1.1\r\n" + host + "Content-Length: 3\r\n" + chunked + "\r\n0\r\n\r\n",
		"OPTIONS * HTTP/1.1\r\n" + host + "Content-Length: 3\r\n" + chunked + "\r\n0\r\n\r\n",
		"POST / HTTP/1.0\r\nConnection: keep-alive\r\n" + chunked + "\r\n",
	} {
		simulate(t, func() *server.HTTP { return &server.HTTP{Handler: http.NotFoundHandler()} }, func(c net.Conn) {
			send(c, request+getRoot)
			in := bufio.NewReader(c)
			wantEqual(t, request+"closes", readReply(in).Close, true)
			expectEOF(t, in)
		})
	}
}
