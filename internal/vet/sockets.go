package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

// A socket is what is known of the value that a call reads, writes or accepts from.
type socket struct {
	certain bool          // it is a socket or an HTTP response, so a call on it parks or stalls
	native  bool          // it is package net's
	opened  *ast.CallExpr // where, if that is known
}

func (g *graph) scanListen(f *function, c inspector.Cursor, fn *types.Func) {
	if g.isHandedOver(c) {
		return
	}
	s := stall{at: c.Node(), wait: wait{Cause: shortName(fn) + " makes a socket whose calls stall the hub", Cure: useNetshim}}
	if hasNetshimVersion[key(fn)] {
		s.Cure = "use netshim." + fn.Name()
		s.fix = g.fixNet
	}
	g.addStall(f, s)
}

// isHandedOver reports whether the socket that a call opens goes where it cannot stall a hub.
func (g *graph) isHandedOver(opening inspector.Cursor) bool {
	var v *types.Var
	switch n := opening.Parent().Node().(type) {
	case *ast.AssignStmt:
		v = g.variable(n.Lhs[0])
	case *ast.ValueSpec:
		v = g.variable(n.Names[0])
	}
	return slices.ContainsFunc(g.values.uses[v], func(use *ast.Ident) bool {
		c := withQualifier(g.cursor(use))
		call, isArgument := c.Parent().Node().(*ast.CallExpr)
		adopted := isArgument && adopters[g.callee(call)]
		return adopted || g.isOffHub(c)
	})
}

// isOffHub reports whether the nearest thing around c that decides where code runs is a plain goroutine.
func (g *graph) isOffHub(c inspector.Cursor) bool {
	for outer := range c.Parent().Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.GoStmt:
			return true
		case *ast.CallExpr:
			if r := roles[g.callee(n)]; r == offHub || r == spawned {
				return r == offHub
			}
		}
	}
	return false
}

func (g *graph) scanSocketCall(f *function, call *ast.CallExpr, fn *types.Func) {
	for _, s := range g.socketsOf(call, fn) {
		if !s.native {
			continue
		}
		name := shortName(fn)
		if g.receiver(call) != nil {
			name = fn.Name()
		}
		w := stalling(name+" on a socket of package net", "open the socket with package netshim")
		g.addStall(f, stall{at: call, wait: w, opened: s.opened})
		return
	}
}

// socketsOf returns the values on which a call waits, if it does I/O.
func (g *graph) socketsOf(call *ast.CallExpr, fn *types.Func) (sockets []socket) {
	for _, arg := range call.Args[:min(streamers[key(fn)], len(call.Args))] {
		sockets = append(sockets, g.socketOf(arg, 0))
	}
	if recv := g.receiver(call); recv != nil && waitsForIO(typeKey(g.info.TypeOf(recv)), fn.Name()) {
		sockets = append(sockets, g.socketOf(recv, 0))
	}
	// A method out of sight, such as a handler's or a renderer's, is given a response in order to write it.
	recv := fn.Signature().Recv()
	ofInterface := recv != nil && types.IsInterface(recv.Type())
	passesResponse := func(arg ast.Expr) bool { return isResponse(g.info.TypeOf(arg)) }
	if ofInterface && slices.ContainsFunc(call.Args, passesResponse) {
		sockets = append(sockets, socket{certain: true})
	}
	return sockets
}

func waitsForIO(receiver, method string) bool {
	if strings.HasPrefix(method, "WriteHeader") {
		return false
	}
	if strings.HasPrefix(method, "Write") { // a buffer, or a datagram, usually has room
		return receiver != "bufio.Writer" && receiver != "net.UDPConn" && receiver != "net.PacketConn"
	}
	return strings.HasPrefix(method, "Read") || strings.HasPrefix(method, "Accept") ||
		slices.Contains([]string{"Scan", "Peek", "Flush", "Encode", "Decode", "Handshake"}, method)
}

// socketOf calls a socket native only if every source of it is.
func (g *graph) socketOf(expr ast.Expr, depth int) socket {
	const maxDepth = 4 // r = bufio.NewReader(r) has no end
	name := typeKey(g.info.TypeOf(expr))
	isSocket := nativeSockets[name] || anySockets[name] || strings.HasPrefix(name, "greenhub/netshim.")
	byType := socket{
		certain: isSocket || isResponse(g.info.TypeOf(expr)),
		native:  nativeSockets[name],
	}
	var all socket
	for i, source := range g.sources(expr) {
		var s socket
		if call, ok := source.(*ast.CallExpr); ok && depth < maxDepth {
			switch callee := g.callee(call); {
			case dialers[callee] || listeners[callee]:
				s = socket{certain: true, native: true, opened: call}
			case wrappers[callee]:
				s = g.socketOf(call.Args[0], depth+1)
			case strings.HasPrefix(callee, "net.") && strings.Contains(callee, ".Accept"):
				s = g.socketOf(g.receiver(call), depth+1)
			}
		}
		if i == 0 {
			all = s
		}
		all.certain = all.certain && s.certain
		all.native = all.native && s.native
	}
	all.certain = all.certain || byType.certain
	all.native = all.native || byType.native
	return all
}

// isReported reports whether a call is itself a stall in greenlet code.
func (g *graph) isReported(call *ast.CallExpr) bool {
	f := g.enclosing(g.cursor(call))
	return f.hubPath != nil && slices.ContainsFunc(f.stalls, func(s stall) bool { return s.at == call })
}
