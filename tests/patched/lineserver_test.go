//go:build linux && !basepatch

package patched

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/sim"
)

// How long a simulated server takes over the requests of those names.
const (
	slow    = 400 * time.Millisecond
	forever = time.Hour
)

// journal counts the requests that a simulated server has carried out.
type journal map[string]int

func (j journal) carryOut(request string) {
	j[request]++
	switch request {
	case "slow":
		time.Sleep(slow)
	case "forever":
		time.Sleep(forever)
	}
}

// count waits until whatever was on its way has arrived.
func (j journal) count(request string) int {
	time.Sleep(time.Minute)
	return j[request]
}

// lineServer answers each line with itself.
type lineServer struct {
	journal
	clientTLS *tls.Config // nil for plain TCP
}

// withLineServer runs body in a simulation, over TCP and over TLS.
func withLineServer(t *testing.T, body func(*testing.T, lineServer)) {
	needPatch(t)
	serverTLS, clientTLS := simulatedTLS(t)
	t.Run("TCP", func(t *testing.T) { simulate(t, func() { body(t, startLineServer(nil, nil)) }) })
	t.Run("TLS", func(t *testing.T) { simulate(t, func() { body(t, startLineServer(serverTLS, clientTLS)) }) })
}

// simulatedTLS makes a certificate valid on the simulated clock.
func simulatedTLS(t *testing.T) (server, client *tls.Config) {
	server, client = testcert.New(t)
	now := time.Now()
	client.Time = func() time.Time { return now }
	return server, client
}

func startLineServer(serverTLS, clientTLS *tls.Config) lineServer {
	s := lineServer{journal{}, clientTLS}
	sim.NewHost("server", func() error {
		l := must(net.Listen("tcp", ":7"))
		if serverTLS != nil {
			l = tls.NewListener(l, serverTLS.Clone())
		}
		for {
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			go s.serve(conn)
		}
	})
	time.Sleep(time.Second)
	return s
}

func (s lineServer) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		s.carryOut(lines.Text())
		_, _ = fmt.Fprintln(conn, lines.Text())
	}
}

type lineClient struct {
	net.Conn
	replies *bufio.Reader
}

// dial returns a client that has yet to be used.
func (s lineServer) dial() (*lineClient, error) {
	conn, err := net.Dial("tcp", "server:7")
	if err != nil {
		return nil, err
	}
	if s.clientTLS != nil {
		secured := tls.Client(conn, s.clientTLS.Clone())
		conn, err = secured, secured.Handshake()
	}
	return &lineClient{conn, bufio.NewReader(conn)}, err
}

// used returns a client that has taken its turn with the server.
func (s lineServer) used() *lineClient {
	c := must(s.dial())
	check(c.call("hello"))
	return c
}

func (c *lineClient) send(request string) error {
	_, err := fmt.Fprintln(c, request)
	return err
}

func (c *lineClient) receive(request string) error {
	reply, err := c.replies.ReadString('\n')
	if err == nil && strings.TrimSpace(reply) != request {
		return fmt.Errorf("the reply to %q was %q", request, reply)
	}
	return err
}

func (c *lineClient) call(request string) error {
	if err := c.send(request); err != nil {
		return err
	}
	return c.receive(request)
}

// withWebServer runs body in a simulation, over HTTP/1 and over HTTP/2, with monkey.Transport
// and without. get fetches the named request.
func withWebServer(t *testing.T, body func(t *testing.T, served journal, get func(string) error)) {
	needPatch(t)
	for name, choose := range map[string]func(*http.Protocols, bool){
		"HTTP1": (*http.Protocols).SetHTTP1,
		"HTTP2": (*http.Protocols).SetUnencryptedHTTP2,
	} {
		protocols := new(http.Protocols)
		choose(protocols, true)
		through := func(transport http.RoundTripper) func(*testing.T) {
			return func(t *testing.T) {
				simulate(t, func() {
					served := startWebServer(protocols)
					client := &http.Client{Transport: transport}
					body(t, served, func(request string) error { return download(client, "http://server/"+request) })
				})
			}
		}
		t.Run(name, through(&http.Transport{Protocols: protocols}))
		t.Run(name+" and monkey.Transport", through(monkey.Transport(&http.Transport{Protocols: protocols})))
	}
}

func startWebServer(protocols *http.Protocols) journal {
	served := journal{}
	handler := func(w http.ResponseWriter, r *http.Request) {
		served.carryOut(r.URL.Path[1:])
		_, _ = fmt.Fprintln(w, "done")
	}
	server := &http.Server{Addr: ":80", Handler: http.HandlerFunc(handler), Protocols: protocols}
	sim.NewHost("server", server.ListenAndServe)
	time.Sleep(time.Second)
	return served
}

// timesOutAfter checks that fn fails with a timeout after exactly so much simulated time.
func timesOutAfter(t *testing.T, want time.Duration, fn func() error) {
	t.Helper()
	start := time.Now()
	matches(t, fn(), greenlet.ErrTimeout)
	equal(t, "time taken", time.Since(start), want)
}
