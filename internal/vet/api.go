package vet

// This file lists what the analyser knows about greenhub. Each function is named by its key,
// as the function key spells it. In a list, "hub.{Run,Offload}" stands for two keys.

const (
	bridgeKey  = "greenhub/netshim/server.Handler"
	sleepKey   = "greenhub/timeshim.Sleep"
	patchedKey = "greenhub/monkey.Patched"
	yieldKey   = "greenhub/greenlet.Yield"

	cancelledKey    = "greenhub/greenlet.Cancelled"
	clusterNewKey   = "greenhub/cluster.New"
	clusterRunKey   = "greenhub/cluster.Cluster.Run"
	clusterStateKey = "greenhub/cluster.State" // a field's key leaves out its struct
)

// A role is what a function does with a function or HTTP handler that it is given.
type role uint8

const (
	unknown role = iota
	called       // runs on the caller, in a hub if the caller is
	spawned      // runs in a hub, wherever the caller is
	offHub       // runs on a plain goroutine
)

var roles = table(map[role]string{
	spawned: `
		greenhub/hub.{Run,Microtask,WithErrorHandler,WithMicrotaskHook}
		greenhub/hub.Hub.{Do,DoContext,Post}
		greenhub/hub/hubtest.{Run,AssertSwitches,AssertNoSwitch}
		greenhub/greenlet.{Spawn,SpawnLater,Async,Map,MapSeq,MapSeqUnordered}
		greenhub/greenlet.Greenlet.{Link,AfterEnd,OnReady}
		greenhub/greenlet.Group.Spawn
		greenhub/greenlet.Pool.{Spawn,TrySpawn}
		greenhub/timeshim.AfterFunc
		greenhub/osshim.HandleSignal
		greenhub/netshim/server.{Handler,Timeout}
		greenhub/cluster.{Call,CallAll}
		greenhub/cluster.Cluster.{Run,Send,Broadcast}
		greenhub/sim.{Run,Search,Explore,NewHost}
		greenhub/sim.Host.Spawn`,
	called: `
		greenhub/greenlet.{Timeout,MoveOnAfter,Shield,ShieldFor,WithContext,Scope,LimitedScope}
		greenhub/osshim.File.Control
		sync.Once.Do sync.Map.Range
		sort.{Slice,SliceStable,Search}
		slices.{SortFunc,SortStableFunc,ContainsFunc,IndexFunc,DeleteFunc,Collect,Sorted}
		path/filepath.{Walk,WalkDir} io/fs.WalkDir
		runtime/pprof.Do runtime/trace.WithRegion`,
	offHub: `
		greenhub/hub.{Offload,WithStallHook} greenhub/netshim.Lookup greenhub/monkey.Go
		sync.WaitGroup.Go time.AfterFunc context.AfterFunc`,
})

// callbacks run what they are given on the hub's own goroutine, which cannot park.
var callbacks = set(`
	greenhub/hub.{Microtask,WithErrorHandler,WithMicrotaskHook} greenhub/hub.Hub.Post
	greenhub/greenlet.Greenlet.OnReady
	greenhub/cluster.Cluster.{Send,Broadcast}`)

// cancellers run the function that they are given so that a kill or timeout can cancel it.
// hub.Run is left out, since nothing kills a hub's main.
var cancellers = set(`
	greenhub/hub.Hub.{Do,DoContext}
	greenhub/greenlet.{Timeout,MoveOnAfter,ShieldFor,WithContext,Scope,LimitedScope}
	greenhub/greenlet.{Spawn,SpawnLater,Async,Map,MapSeq,MapSeqUnordered}
	greenhub/greenlet.Group.Spawn
	greenhub/greenlet.Pool.{Spawn,TrySpawn}
	greenhub/timeshim.AfterFunc
	greenhub/netshim/server.{Handler,Timeout}
	greenhub/cluster.{Call,CallAll} greenhub/cluster.Cluster.Run`)

// These run a function in a new scope of cancellation. The timeouts give the scope a deadline.
// Cancelling the caller also cancels one of the nestedScopes, but not one of the shields.
var (
	timeouts     = set(`greenhub/greenlet.{Timeout,MoveOnAfter,ShieldFor}`)
	nestedScopes = set(`greenhub/greenlet.{Timeout,MoveOnAfter,WithContext,Scope,LimitedScope}`)
	shields      = set(`greenhub/greenlet.{Shield,ShieldFor}`)
)

// groupSpawns start a greenlet that is killed along with its caller, as in a scope.
var groupSpawns = set(`
	greenhub/greenlet.{Map,MapSeq,MapSeqUnordered} greenhub/greenlet.Group.Spawn greenhub/greenlet.Pool.{Spawn,TrySpawn}`)

// stopWaits return when a server or process is told to stop, so what follows them is clean-up.
var stopWaits = set(`
	greenhub/cluster.Node.{Serve,WaitStop} greenhub/osshim.WaitSignal
	greenhub/netshim/server.HTTP.Serve greenhub/netshim/server.Stream.Serve greenhub/netshim/server.Datagram.Serve`)

// needsHub holds the functions that panic outside a hub, so their callers are in one.
var needsHub = set(`
	greenhub/hub.Microtask
	greenhub/greenlet.{Spawn,SpawnLater,Async,Map}
	greenhub/greenlet.Group.Spawn
	greenhub/greenlet.Pool.{Spawn,TrySpawn}
	greenhub/osshim.HandleSignal
	greenhub/netshim/server.Handler`)

// starters return before the greenlet that they make has run.
var starters = set(`
	greenhub/greenlet.{Spawn,SpawnLater,Async} greenhub/greenlet.Group.Spawn
	greenhub/greenlet.Pool.{Spawn,TrySpawn} greenhub/timeshim.AfterFunc`)

// hubChecks tell their caller whether it is in a hub, or in the patched build. A function that branches on one is
// trusted to wait natively only where that is safe.
var hubChecks = []string{"greenhub/hub.Current", "greenhub/greenlet.Current", patchedKey}

// parking holds the calls that may park, other than a socket's. It leaves out
// Cond.Wait, which first releases its lock, and File.Write, which parks only on a pipe or terminal.
var parking = set(`
	greenhub/hub.{Offload,Recv,Send}
	greenhub/hub.Hub.{Do,DoContext}
	greenhub/hub.Waiter.{Park,ParkShielded,ParkWith}
	greenhub/greenlet.{Yield,JoinAll,KillAll,WaitAny,WaitIdle,Scope,LimitedScope,Map,MapSeq,MapSeqUnordered}
	greenhub/greenlet.Greenlet.{Wait,Join}
	greenhub/greenlet.Future.Get
	greenhub/greenlet.Group.Join
	greenhub/greenlet.Pool.{Spawn,Add,Join,WaitAvailable}
	greenhub/timeshim.Sleep greenhub/timeshim.Timer.Wait greenhub/timeshim.Ticker.Wait
	greenhub/syncshim.Select
	greenhub/syncshim.Channel.{Get,Put,All}
	greenhub/syncshim.Queue.{Get,Peek,Join,All}
	greenhub/syncshim.Event.Wait greenhub/syncshim.WaitGroup.Wait greenhub/syncshim.Result.{Get,Wait}
	greenhub/syncshim.Semaphore.Acquire
	greenhub/syncshim.Mutex.{Lock,Acquire} greenhub/syncshim.ReentrantMutex.{Lock,Acquire}
	greenhub/syncshim.RWMutex.{Lock,Acquire,RLock,RAcquire}
	greenhub/netshim.{Dial,DialContext,DialTimeout,DialTCP,DialUnix,DialTLS,WaitHangup,WaitReadable}
	greenhub/netshim.{Lookup,LookupAddr,LookupHost,LookupIP,LookupNetIP,LookupPort}
	greenhub/netshim.Dialer.{Dial,DialContext,DialTLS}
	greenhub/netshim/server.Stream.{Serve,Shutdown}
	greenhub/netshim/server.Datagram.{Serve,Shutdown}
	greenhub/netshim/server.HTTP.{Serve,Shutdown}
	greenhub/osshim.{Open,OpenFile,Create,ReadFile,WriteFile,Select,WaitReadable,WaitWritable,WaitSignal}
	greenhub/osshim.Cmd.{Run,Start,Wait,WaitExit,Output,CombinedOutput}
	greenhub/osshim.File.{Read,ReadAt,Stat,Sync}
	greenhub/osshim.Signals.Wait
	greenhub/cluster.{Call,CallAll} greenhub/cluster.Cluster.Run greenhub/cluster.Node.{Serve,WaitStop}`)

// adopters make a socket of package net safe for a hub.
var adopters = set(`greenhub/netshim.{AdoptConn,AdoptListener} greenhub/netshim/server.HTTP.Serve`)
