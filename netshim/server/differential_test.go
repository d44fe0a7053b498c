package server_test

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/textproto"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// A step is one act of a scripted handler. Its result must be the same under both servers.
type step func(http.ResponseWriter, *http.Request) any

func setField(name, value string) step {
	return func(w http.ResponseWriter, _ *http.Request) any { w.Header().Set(name, value); return nil }
}

func setStatus(status int) step {
	return func(w http.ResponseWriter, _ *http.Request) any { w.WriteHeader(status); return nil }
}

func writeText(text string) step {
	return func(w http.ResponseWriter, r *http.Request) any {
		outcome := fmt.Sprint(io.WriteString(w, text))
		if r.Method == http.MethodHead && len(text) > 32<<10 {
			return nil // ours fails once it has seen the client's half-close
		}
		return outcome
	}
}

// steps is the alphabet of scripts. Other bytes do nothing.
var steps = map[byte]step{
	'a': writeText("hello"), 'b': writeText("<html>"), 'c': writeText(""),
	'd': writeText(strings.Repeat("d", 2048)), 'e': writeText(strings.Repeat("e", 70_000)),
	'1': setStatus(100), '2': setStatus(103), '3': setStatus(201), '4': setStatus(204),
	'5': setStatus(304), '6': setStatus(404), '7': setStatus(799),
	'A': setField("Content-Length", "5"), 'B': setField("Content-Length", "10"), 'C': setField("Connection", "close"),
	'D': setField("Connection", "keep-alive"), 'E': setField("Content-Type", "a/b"), 'F': setField("Content-Encoding", "br"),
	'G': setField("Transfer-Encoding", "chunked"), 'H': setField("Transfer-Encoding", "identity"),
	'I': setField("Trailer", "Sum, Host"), 'J': setField("Sum", "1"), 'K': setField(http.TrailerPrefix+"Late", "2"),
	'L': setField("X", "a\r\nY: b"), 'M': setField("Bad Name", "x"),
	'N': func(w http.ResponseWriter, _ *http.Request) any { w.Header().Del("Sum"); return nil },
	'O': func(w http.ResponseWriter, _ *http.Request) any { w.Header()["Date"] = nil; return nil },
	'f': func(w http.ResponseWriter, _ *http.Request) any { return http.NewResponseController(w).Flush() },
	'r': func(_ http.ResponseWriter, r *http.Request) any {
		body, err := io.ReadAll(r.Body)
		return fmt.Sprintf("%q %v %v", body, err != nil, r.Trailer)
	},
	's': func(_ http.ResponseWriter, r *http.Request) any {
		n, _ := io.ReadFull(r.Body, make([]byte, 2))
		return n
	},
	'x': func(_ http.ResponseWriter, r *http.Request) any { _ = r.Body.Close(); return r.Trailer },
}

const (
	host    = "Host: test\r\n"
	chunked = "Transfer-Encoding: chunked\r\n"

	lastRequest = "GET /last HTTP/1.1\r\n" + host + "\r\n"
)

var rawRequests = []string{
	getRoot,
	getRoot + getRoot,
	"HEAD / HTTP/1.1\r\n" + host + "\r\n",
	"GET / HTTP/1.1\r\n" + host + "Connection: close\r\n\r\n",
	"GET / HTTP/1.0\r\n\r\n",
	"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n",
	"HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: 5\r\n\r\nhello",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: 5\r\n\r\nhello\r\n",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: 500\r\n\r\nshort",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: 5\r\nExpect: 100-continue\r\n\r\nhello",
	"POST / HTTP/1.1\r\n" + host + chunked + "Trailer: Sum\r\n\r\n3\r\nabc\r\n2\r\nde\r\n0\r\nSum: 5\r\n\r\n",
	"POST / HTTP/1.1\r\n" + host + chunked + "Expect: 100-continue\r\n\r\n4\r\nabcd\r\n0\r\nSum: 4\r\n\r\n",
	"POST / HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 4\r\n\r\nabcd",
	"POST / HTTP/1.0\r\nConnection: keep-alive, close\r\nContent-Length: 4\r\n\r\nabcd",
	"POST / HTTP/1.1\r\n" + host + chunked + "Content-Length: 3\r\n\r\n1\r\na\r\n0\r\n\r\n",
	"POST / HTTP/1.1\r\n" + host + chunked + "\r\nzz\r\n",
	"GET http://other/ HTTP/1.1\r\n" + host + "\r\n",
	"GET / HTTP/1.1\r\nHost:\r\n\r\n",
	"CONNECT test:1 HTTP/1.1\r\n\r\n",
	"OPTIONS * HTTP/1.1\r\n" + host + "\r\n",
	"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	"PRI * HTTP/2.0\r\n" + host + "\r\n",

	// No handler sees these.
	"GET / HTTP/1.1\r\n\r\n",
	"GET http://other/ HTTP/1.1\r\n\r\n",
	"GET http://other/ HTTP/1.1\r\nHost: a/b\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a b\r\n\r\n",
	"GET / HTTP/1.1\r\n" + host + host + "\r\n",
	"GET / HTTP/1.1\r\n" + host + "Bad Name: x\r\n\r\n",
	"GET / HTTP/1.1\r\n" + host + "X: \x00\r\n\r\n",
	"GET / HTTP/1.1\r\n" + host + "X: " + strings.Repeat("x", 6000) + "\r\n\r\n",
	"GET / HTTP/1.1\r\n" + host + "Expect: more\r\n\r\n",
	"GET / HTTP/3.0\r\n" + host + "\r\n",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
	"POST / HTTP/1.1\r\n" + host + "Content-Length: -1\r\n\r\n",
	"POST / HTTP/1.1\r\n" + host + "Transfer-Encoding: gzip\r\n\r\n",
	"POST / HTTP/1.1\r\n" + host + chunked + chunked + "\r\n0\r\n\r\n",
	"\r\n" + getRoot,
	"nonsense\r\n\r\n",
}

var scripts = []string{
	"", "a", "b", "d", "da", "e", "af", "fa", "3a", "36", "4a", "E5a", "7", "2Ea", "1ra", "Aa", "Aaac", "Ba", "Bea", "Ca", "Da",
	"Fb", "Ga", "Ha", "AGa", "IaJ", "IJaN", "afK", "Ka", "LMO", "3Ea", "ra", "sa", "xa", "xr", "ar", "fr",
	"rfr", "rer", "rxr", "sfr", "sssfr", "Hfr", "3sx",
}

// A pair is net/http's server and ours, which run the same script.
type pair struct {
	theirs, ours net.Addr

	mu     sync.Mutex
	script string
	seen   []string
}

// A lastingEnd makes net/http's body repeat io.EOF until the handler closes it, as ours must.
type lastingEnd struct {
	io.ReadCloser
	ended bool
}

func (b *lastingEnd) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = errors.Is(err, io.EOF)
	return n, err
}

func (b *lastingEnd) Close() error {
	b.ended = false
	return b.ReadCloser.Close()
}

func (p *pair) serveOurs(w http.ResponseWriter, r *http.Request) { p.serve(w, r, r.Body) }

func (p *pair) serveTheirs(w http.ResponseWriter, r *http.Request) {
	p.serve(w, r, &lastingEnd{ReadCloser: r.Body})
}

// serve runs the script. Only the steps that use the body see body, since net/http looks at the
// type of r.Body when it writes a header.
func (p *pair) serve(w http.ResponseWriter, r *http.Request, body io.ReadCloser) {
	if r.Method == http.MethodHead {
		w.Header().Set("Head", "yes") // for the client, which does not parse what it sends
	}
	p.mu.Lock()
	script := p.script
	p.mu.Unlock()
	seen := fmt.Sprintln(r.Method, r.URL, r.Proto, r.Host, r.Header, r.ContentLength, r.Close)
	when := "" // "later " once the body may have been read, by a step or for the response's header
	for _, letter := range []byte(script) {
		if step := steps[letter]; step != nil && r.URL.Path != "/last" {
			own := r.Body
			if strings.IndexByte("rsx", letter) >= 0 {
				r.Body = body
			}
			seen += fmt.Sprintln(when+string(letter), step(w, r))
			r.Body = own
			if strings.IndexByte("rsxfde", letter) >= 0 {
				when = "later "
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, seen)
}

func startPair(t testing.TB, network string) *pair {
	p := new(pair)
	configure := func(srv *http.Server) { srv.ErrorLog, srv.MaxHeaderBytes = log.New(io.Discard, "", 0), 1000 }
	theirs := &http.Server{Handler: http.HandlerFunc(p.serveTheirs), ReadHeaderTimeout: ample}
	ours := &server.HTTP{Handler: http.HandlerFunc(p.serveOurs), Configure: configure}
	configure(theirs)
	address := func() string {
		if network == "tcp" {
			return "127.0.0.1:0"
		}
		dir := must(os.MkdirTemp("", "")) // t.TempDir is too long for a socket
		t.Cleanup(func() { must(0, os.RemoveAll(dir)) })
		return filepath.Join(dir, "socket")
	}
	a, b := must(net.Listen(network, address())), must(netshim.Listen(network, address()))
	p.theirs, p.ours = a.Addr(), b.Addr()
	var serving sync.WaitGroup
	serving.Go(func() { _ = theirs.Serve(a) })
	serving.Go(func() {
		must(0, hub.Run(func() error { return greenlet.Spawn(func() error { return ours.Serve(b) }).Join() }))
	})
	t.Cleanup(func() {
		must(0, errors.Join(theirs.Close(), ours.Shutdown(ample)))
		serving.Wait()
	})
	return p
}

// ask sends raw, and describes the answers and what the handlers saw.
func (p *pair) ask(t *testing.T, addr net.Addr, raw, script string) string {
	p.mu.Lock()
	p.script, p.seen = script, nil
	p.mu.Unlock()
	c := must(net.Dial(addr.Network(), addr.String()))
	defer c.Close()
	must(0, c.SetDeadline(time.Now().Add(ample)))
	_, _ = io.WriteString(c, raw) // the server may have closed already
	_ = c.(interface{ CloseWrite() error }).CloseWrite()
	wire, err := io.ReadAll(c)
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		t.Fatalf("%q with script %q: %v", raw, script, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return describeWire(wire) + strings.Join(p.seen, "")
}

// describeWire leaves out only the order of fields, the date and where chunks end.
func describeWire(wire []byte) (text string) {
	for len(wire) > 0 {
		head, _, _ := bytes.Cut(wire, []byte("\r\n\r\n"))
		lines := strings.Split(string(head), "\r\n")
		for i, line := range lines {
			if strings.HasPrefix(line, "Date: ") {
				lines[i] = "Date"
			}
		}
		slices.Sort(lines[1:])
		request := &http.Request{Method: http.MethodGet}
		if slices.Contains(lines, "Head: yes") {
			request.Method = http.MethodHead
		}
		source := bytes.NewReader(wire)
		in := bufio.NewReader(source)
		response, err := http.ReadResponse(in, request)
		text += fmt.Sprintf("%q\n", lines)
		if err != nil {
			return text + "unreadable\n"
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		text += fmt.Sprintf("%.20q %d %x %v %v\n", body, len(body), crc32.ChecksumIEEE(body), response.Trailer, err)
		wire = wire[len(wire)-source.Len()-in.Buffered():]
	}
	return text
}

// beyondGivingUp matches the Connection field, and later results of reading and closing a body.
var beyondGivingUp = regexp.MustCompile(`(?m) "Connection: [a-z-]+"|^later [rsx] .*$`)

// givesUpSooner reports whether we are stricter in this case. Both servers close the connection,
// but net/http may not say so, and may go on reading. After a request that asks both to keep and
// to close, or gives its length in two ways, it would even go on answering, so heeded is raw without what we must ignore.
func givesUpSooner(raw, script string) (heeded string, sooner bool) {
	source := strings.NewReader(raw)
	for in := bufio.NewReader(source); ; {
		text := textproto.NewReader(bufio.NewReader(strings.NewReader(raw[len(raw)-source.Len()-in.Buffered():])))
		_, _ = text.ReadLine() // the parser below meets the same errors
		fields, _ := text.ReadMIMEHeader()
		r, err := http.ReadRequest(in)
		if err != nil {
			return raw, sooner
		}
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return raw, true
		}
		if fields["Transfer-Encoding"] != nil && (fields["Content-Length"] != nil || !r.ProtoAtLeast(1, 1)) {
			return raw[:len(raw)-source.Len()-in.Buffered()], true
		}
		if !r.ProtoAtLeast(1, 1) {
			if r.Close && strings.Contains(strings.ToLower(r.Header.Get("Connection")), "keep-alive") {
				return raw[:len(raw)-source.Len()-in.Buffered()], true
			}
			sooner = strings.Contains(script, "G") && strings.ContainsAny(script, "AB") // it cannot be chunked
		}
		for r.Method == http.MethodPost {
			if next, _ := in.Peek(1); !bytes.ContainsAny(next, "\r\n") {
				break
			}
			must(in.Discard(1))
		}
	}
}

func (p *pair) compare(t *testing.T, raw, script string) {
	t.Helper()
	whole := raw + lastRequest // whose answer shows that the connection was kept
	heeded, sooner := givesUpSooner(whole, script)
	want, got := p.ask(t, p.theirs, heeded, script), p.ask(t, p.ours, whole, script)
	if sooner {
		want, got = beyondGivingUp.ReplaceAllString(want, ""), beyondGivingUp.ReplaceAllString(got, "")
	}
	if got != want {
		t.Errorf("%.200q with script %q:\nnet/http:\n%s\nours:\n%s", raw, script, want, got)
	}
}

func TestHTTP1AgreesWithNetHTTP(t *testing.T) {
	p := startPair(t, "tcp")
	for _, raw := range rawRequests {
		for _, script := range scripts {
			p.compare(t, raw, script)
		}
	}
}

func TestHTTP1AgreesWithNetHTTPOnRandomScripts(t *testing.T) {
	p, letters := startPair(t, "tcp"), slices.Sorted(maps.Keys(steps))
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		script := make([]byte, random.IntN(8))
		for i := range script {
			script[i] = letters[random.IntN(len(letters))]
		}
		p.compare(t, rawRequests[random.IntN(23)], string(script))
	}
}

func FuzzHTTP1AgreesWithNetHTTP(f *testing.F) {
	for i, raw := range rawRequests {
		f.Add(raw, scripts[i%len(scripts)])
		f.Add(raw, "raf")
	}
	// The servers' goroutines never cover quite the same code twice. So the engine would spend its
	// minute of shrinking, in vain, on nearly every input that it finds interesting.
	if limit := flag.Lookup("test.fuzzminimizetime"); limit.Value.String() == limit.DefValue {
		must(0, limit.Value.Set("0s"))
	}
	network := "unix" // TCP would leave every port in TIME_WAIT within seconds
	if runtime.GOOS == "windows" {
		network = "tcp"
	}
	p := startPair(f, network)
	f.Fuzz(func(t *testing.T, raw, script string) {
		// With more unread than one read takes, net/http's close can reset its own answer away.
		if len(raw) > 4000 || len(script) > 12 {
			t.Skip()
		}
		p.compare(t, raw, script)
	})
}
