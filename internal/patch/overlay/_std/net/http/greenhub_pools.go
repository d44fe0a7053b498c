package http

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"
)

// A connection's goroutines are greenlets of the hub that dialled it, so it serves that hub
// alone. A Transport is the pool of whoever uses it first, and everyone else gets a copy.

// greenDefault is what DefaultTransport begins as. It belongs to the real world.
var greenDefault RoundTripper

func init() { greenDefault = DefaultTransport }

// greenPools is the part of a Transport that keeps its users apart.
type greenPools struct {
	owner  atomic.Pointer[greenUser] // whose pool the Transport itself is
	copies sync.Map                  // from each other real *greenUser to its *Transport

	// Set in a copy.
	original *Transport
	ownHTTP2 bool // the original's handler for https is its pool of HTTP/2 connections
}

// greenUser is a hub, a simulated host in one of its lives, or all plain goroutines.
type greenUser struct {
	simulated bool

	// The Transports in which a hub has a pool. Only the holder of its baton uses these.
	used    []weak.Pointer[Transport]
	pruneAt int // the length at which used next loses the collected
}

var greenPlainUser greenUser

// isSimulated is constant in the base patch, so that the compiler drops what it guards.
func (u *greenUser) isSimulated() bool { return runtime.GreenHasSimulator && u.simulated }

// greenCaller returns the user that the caller belongs to.
func greenCaller() *greenUser {
	if runtime.GreenSimulating() {
		return runtime.GreenLocal(unsafe.Pointer(&greenPlainUser), &greenUser{simulated: true}).(*greenUser)
	}
	variable := runtime.GreenHubPools()
	if variable == nil {
		return &greenPlainUser
	}
	if *variable == nil {
		*variable = new(greenUser)
	}
	return (*variable).(*greenUser)
}

// greenOwnPool returns t, or the caller's copy of it.
func (t *Transport) greenOwnPool() *Transport {
	user := greenCaller()
	if pool := t.greenPoolOf(user); pool != nil {
		return pool
	}
	user.remember(t)
	mayOwn := !user.isSimulated() || RoundTripper(t) != greenDefault
	if mayOwn && t.greenPools.owner.CompareAndSwap(nil, user) {
		return t
	}
	pool := t.greenCopy() // may switch, so another of user's greenlets may get there first
	if user.isSimulated() {
		runtime.GreenLocal(unsafe.Pointer(t), pool) // which ends with the host
	} else {
		t.greenPools.copies.LoadOrStore(user, pool)
	}
	return t.greenPoolOf(user)
}

// greenPoolOf returns user's pool in t, or nil. A simulated user must be the caller's.
func (t *Transport) greenPoolOf(user *greenUser) *Transport {
	if t.greenPools.owner.Load() == user {
		return t
	}
	var found any
	if user.isSimulated() {
		found = runtime.GreenLocal(unsafe.Pointer(t), nil)
	} else {
		found, _ = t.greenPools.copies.Load(user)
	}
	pool, _ := found.(*Transport)
	return pool
}

// greenEachPool yields the pools that the caller can reach: a simulated host's own, or every real one.
func (t *Transport) greenEachPool(yield func(*Transport) bool) {
	if runtime.GreenSimulating() {
		yield(t.greenOwnPool())
		return
	}
	owner := t.greenPools.owner.Load()
	isReal := owner == nil || !owner.isSimulated()
	if isReal && !yield(t) {
		return
	}
	t.greenPools.copies.Range(func(_, pool any) bool { return yield(pool.(*Transport)) })
}

func (t *Transport) CloseIdleConnections() {
	for pool := range t.greenEachPool {
		pool.CloseIdleConnectionsUnpatched()
	}
}

func (t *Transport) CancelRequest(req *Request) {
	for pool := range t.greenEachPool {
		pool.CancelRequestUnpatched(req)
	}
}

// remember notes that u has a pool in t, if u is a hub. A program may make a Transport for
// each request, so that keeps none alive; one that has connections is kept by those.
func (u *greenUser) remember(t *Transport) {
	if u.isSimulated() || u == &greenPlainUser {
		return
	}
	if len(u.used) >= u.pruneAt {
		u.used = slices.DeleteFunc(u.used, func(p weak.Pointer[Transport]) bool { return p.Value() == nil })
		u.pruneAt = 2 * len(u.used)
	}
	u.used = append(u.used, weak.Make(t))
}

// transports returns those of u.used that are alive.
func (u *greenUser) transports() (alive []*Transport) {
	for _, p := range u.used {
		if t := p.Value(); t != nil {
			alive = append(alive, t)
		}
	}
	return alive
}

// CloseIdle and Forget implement the library's native.Pools, where they are documented.

func (u *greenUser) CloseIdle() {
	for _, t := range u.transports() {
		if pool := t.greenPoolOf(u); pool != nil {
			pool.CloseIdleConnectionsUnpatched()
		}
	}
}

func (u *greenUser) Forget() {
	for _, t := range u.transports() {
		t.greenPools.copies.Delete(u)
		t.greenPools.owner.CompareAndSwap(u, nil)
	}
}
