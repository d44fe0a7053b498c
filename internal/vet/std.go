package vet

// What the analyser knows about the standard library.

const (
	offload       = "run it under hub.Offload"
	useNetshim    = "use package netshim"
	defaultClient = "call monkey.PatchAll at start-up, or " + offload
	anyClient     = "give the client a monkey.Transport, or " + offload
)

// cures holds the calls that wait natively, other than a socket's, and what to do instead.
var cures = table(map[string]string{
	"use timeshim.Sleep":                       `time.Sleep`,
	"use greenlet.Group or syncshim.WaitGroup": `sync.WaitGroup.Wait`,
	"use syncshim.Cond":                        `sync.Cond.Wait`,
	"use osshim.Command":                       `os/exec.Cmd.{Run,Wait,Output,CombinedOutput} os.Process.Wait`,
	"use osshim.Pipe":                          `io.PipeReader.Read io.PipeWriter.Write`,
	"read from osshim.Stdin()":                 `fmt.{Scan,Scanf,Scanln}`,
	"use netshim.DialTLS":                      `crypto/tls.{Dial,DialWithDialer} crypto/tls.Dialer.{Dial,DialContext}`,
	useNetshim: `
		net.{Dial,DialTimeout,DialTCP,DialUDP,DialUnix} net/textproto.Dial
		net.Dialer.{Dial,DialContext,DialTCP,DialUDP,DialUnix}
		net.{LookupAddr,LookupHost,LookupIP,LookupPort}`,
	"run it under netshim.Lookup": `
		net.{LookupCNAME,LookupMX,LookupNS,LookupSRV,LookupTXT}
		net.Resolver.{LookupAddr,LookupHost,LookupIP,LookupIPAddr,LookupNetIP,LookupPort}
		net.Resolver.{LookupCNAME,LookupMX,LookupNS,LookupSRV,LookupTXT}`,
	"use server.HTTP, or " + offload: `
		net/http.{Serve,ServeTLS,ListenAndServe,ListenAndServeTLS}
		net/http.Server.{Serve,ServeTLS,ListenAndServe,ListenAndServeTLS,Shutdown}`,
	defaultClient: `net/http.{Get,Head,Post,PostForm}`,
	anyClient:     `net/http.Client.{Do,Get,Head,Post,PostForm}`,
	offload: `
		net/http.Transport.RoundTrip net/smtp.{Dial,SendMail} net/rpc.{Dial,DialHTTP} net/rpc.Client.Call
		database/sql.DB.{Begin,BeginTx,Conn,Ping,PingContext,Prepare,PrepareContext}
		database/sql.DB.{Exec,ExecContext,Query,QueryContext,QueryRow,QueryRowContext}
		database/sql.Tx.{Exec,ExecContext,Query,QueryContext,QueryRow,QueryRowContext,Commit}
		database/sql.Stmt.{Exec,ExecContext,Query,QueryContext,QueryRow,QueryRowContext}
		database/sql.Conn.{ExecContext,QueryContext,QueryRowContext,PingContext,BeginTx}`,
})

// patchedCures holds the calls that no cancellation ends in a patched build, and what to do instead.
var patchedCures = table(map[string]string{
	"use timeshim.Sleep":                              `time.Sleep`,
	"use greenlet.Scope or syncshim.WaitGroup":        `sync.WaitGroup.Wait`,
	"use syncshim.Cond":                               `sync.Cond.Wait`,
	"use exec.CommandContext with greenlet.Context()": `os/exec.Cmd.{Run,Wait,Output,CombinedOutput}`,
	"give greenlet.Context() to a net.Resolver":       `net.{LookupAddr,LookupHost,LookupCNAME,LookupMX,LookupNS,LookupSRV,LookupTXT}`,
})

// backgrounds return a context that never ends.
var backgrounds = set(`context.{Background,TODO}`)

// cancelFuncs end a context.
var cancelFuncs = set(`context.{CancelFunc,CancelCauseFunc}`)

// cancelledAnyway take a context, but in a patched build a cancellation ends their waits without it.
var cancelledAnyway = set(`
	net/http.NewRequestWithContext net/http.Request.{WithContext,Clone}
	net.Dialer.DialContext crypto/tls.Dialer.DialContext crypto/tls.Conn.HandshakeContext
	log/slog.Handler.Handle`)

// joinedStarts start a goroutine that their caller goes on to wait for.
var joinedStarts = set(`sync.WaitGroup.Go golang.org/x/sync/errgroup.Group.{Go,TryGo}`)

// joins wait for such goroutines.
var joins = set(`sync.WaitGroup.Wait golang.org/x/sync/errgroup.Group.Wait`)

// sharedWork runs a function on behalf of other callers too, so that must not fail with this one.
var sharedWork = set(`sync.Once.Do golang.org/x/sync/singleflight.Group.Do`)

// stallingHandlers wait natively while they serve a request.
var stallingHandlers = map[string]wait{
	"net/http.TimeoutHandler": {
		Cause: "http.TimeoutHandler stalls the hub, and runs its handler outside it",
		Cure:  "use server.Timeout",
	},
	// A monkey.Transport is not enough: streams and upgrades are copied by plain goroutines.
	"net/http/httputil.ReverseProxy.ServeHTTP": stalling("httputil.ReverseProxy", "use the patched build"),
}

// defaultRoutes register a handler with http.DefaultServeMux.
var defaultRoutes = set(`net/http.{Handle,HandleFunc}`)

// flushers send a response on its way.
var flushers = set(`net/http.{Flusher,ResponseController}`)

// hasNetshimVersion have a function of the same name and type in package netshim.
var hasNetshimVersion = set(`net.{Dial,DialTimeout,Listen,ListenPacket,LookupAddr,LookupHost,LookupIP,LookupPort}`)

// listeners do not wait, but their sockets do.
var listeners = set(`
	net.{FileListener,Listen,ListenPacket,ListenTCP,ListenUDP,ListenUnix,ListenUnixgram}
	net.ListenConfig.{Listen,ListenPacket} crypto/tls.Listen`)

// dialers return a connection that waits natively.
var dialers = set(`
	net.{Dial,DialTimeout,DialTCP,DialUDP,DialUnix,FileConn,Pipe}
	net.Dialer.{Dial,DialContext,DialTCP,DialUDP,DialUnix} crypto/tls.{Dial,DialWithDialer}`)

// The types of socket. Those of package netshim are known by their package.
var (
	nativeSockets = set(`net.{TCPConn,UDPConn,UnixConn,IPConn,TCPListener,UnixListener}`)
	anySockets    = set(`net.{Conn,PacketConn,Listener}`)
)

// wrappers return something that waits as their first argument does.
var wrappers = set(`bufio.{NewReader,NewReaderSize,NewScanner,NewWriter,NewWriterSize} io.LimitReader
	crypto/tls.{Client,Server} encoding/json.{NewDecoder,NewEncoder} encoding/gob.{NewDecoder,NewEncoder}`)

// streamers read or write this many of their first arguments.
var streamers = table(map[int]string{
	1: `io.{ReadAll,ReadFull,ReadAtLeast,WriteString} fmt.{Fprint,Fprintf,Fprintln,Fscan,Fscanf,Fscanln}
		net/http.{Error,NotFound,Redirect,ServeContent,ServeFile,ServeFileFS}
		html/template.Template.{Execute,ExecuteTemplate} text/template.Template.{Execute,ExecuteTemplate}`,
	2: `io.{Copy,CopyN,CopyBuffer}`,
})

// lockCalls says of each method of a native lock whether it takes the lock or releases it.
var lockCalls = table(map[bool]string{
	true:  `sync.Mutex.Lock sync.RWMutex.{Lock,RLock}`,
	false: `sync.Mutex.Unlock sync.RWMutex.{Unlock,RUnlock}`,
})

// skips end a test.
var skips = set(`testing.common.{Skip,Skipf,SkipNow} testing.TB.{Skip,Skipf,SkipNow}`)

// exits end the process.
var exits = set(`os.Exit log.{Fatal,Fatalf,Fatalln}`)
