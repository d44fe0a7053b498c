package vet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

func (g *graph) scanSelect(f *function, stmt *ast.SelectStmt) {
	hasDefault := slices.ContainsFunc(stmt.Body.List, func(s ast.Stmt) bool { return s.(*ast.CommClause).Comm == nil })
	if !hasDefault {
		g.addStall(f, stall{at: stmt, wait: stalling("a select without default", "use syncshim.Select, or "+offload)})
	}
}

// scanSend ignores a buffered channel, which is usually made large enough never to
// fill. The exception is a channel that serves as a semaphore, which is meant to fill.
func (g *graph) scanSend(f *function, c inspector.Cursor, send *ast.SendStmt) {
	switch {
	case isSelectCase(c):
	case !g.isBuffered(send.Chan):
		g.addStall(f, stall{at: send, wait: stalling("a channel send", "use hub.Send"), fix: g.fixSend})
	case g.takesPermit(c, send):
		g.addStall(f, stall{at: send, wait: stalling("a send on a channel that is a semaphore", "use syncshim.Semaphore")})
	}
}

func (g *graph) scanReceive(f *function, c inspector.Cursor, receive *ast.UnaryExpr) {
	if !isSelectCase(c) && !g.seemsReady(c, receive.X) {
		g.addStall(f, stall{at: receive, wait: stalling("a channel receive", "use hub.Recv"), fix: g.fixReceive})
	}
}

func (g *graph) scanRange(f *function, c inspector.Cursor, loop *ast.RangeStmt) {
	switch underlying(g.info.TypeOf(loop.X)).(type) {
	case *types.Chan:
		if !g.seemsReady(c, loop.X) {
			g.addStall(f, stall{at: loop, wait: stalling("a range over a channel", "loop on hub.Recv")})
		}
	case *types.Signature:
		g.addEdges(f, loop.X, loop.X)
	}
}

// isSelectCase reports whether a send or receive is the very operation of a case.
func isSelectCase(c inspector.Cursor) bool {
	for c.ParentEdgeKind() != astedge.CommClause_Comm {
		switch c = c.Parent(); c.Node().(type) {
		case *ast.ExprStmt, *ast.AssignStmt, *ast.ParenExpr:
		default:
			return false
		}
	}
	return true
}

func (g *graph) isBuffered(channel ast.Expr) bool {
	return slices.ContainsFunc(g.sources(channel), func(source ast.Expr) bool {
		args := g.builtin(source, "make")
		if len(args) < 2 {
			return false
		}
		size := g.info.Types[args[1]].Value
		return size == nil || constant.Sign(size) > 0
	})
}

// takesPermit reports whether a send is undone by a later receive that drops the value, in
// code that others may be running meanwhile: a loop, or a function that is given the channel.
func (g *graph) takesPermit(c inspector.Cursor, send *ast.SendStmt) bool {
	v := g.container(send.Chan)
	for outer := range c.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.FuncDecl)(nil)) {
		repeated := outer.Node()
		if decl, ok := repeated.(*ast.FuncDecl); ok {
			repeated = decl.Body
		}
		if v == nil {
			return false
		}
		declaredWithin := repeated.Pos() <= v.Pos() && v.Pos() < repeated.End()
		if declaredWithin {
			return false
		}
		for inner := range outer.Preorder((*ast.UnaryExpr)(nil)) {
			receive := inner.Node().(*ast.UnaryExpr)
			undoesSend := receive.Op == token.ARROW && receive.Pos() > send.Pos() && g.container(receive.X) == v
			dropsValue := inner.ParentEdgeKind() == astedge.ExprStmt_X && !isSelectCase(inner)
			if undoesSend && dropsValue {
				return true
			}
		}
	}
	return false
}

// seemsReady reports whether the code ahead of a receive, in the same declaration, has
// closed the channel, measured it, or put something in its buffer. A deferred close or a
// goroutine's send may be yet to come, and so is a greenlet's until something has waited.
func (g *graph) seemsReady(receive inspector.Cursor, channel ast.Expr) (ready bool) {
	v := g.container(channel)
	for decl := range receive.Enclosing((*ast.FuncDecl)(nil)) {
		decl.Inspect(nil, func(c inspector.Cursor) bool {
			if v == nil || ready || c.Node().Pos() >= receive.Node().Pos() {
				return false
			}
			switch n := c.Node().(type) {
			case *ast.GoStmt, *ast.DeferStmt:
				return c.Contains(receive)
			case *ast.SendStmt:
				ready = g.container(n.Chan) == v && g.isBuffered(channel)
			case *ast.CallExpr:
				measures := g.container(nth(g.builtin(n, "len"), 0)) == v
				closes := g.container(nth(g.builtin(n, "close"), 0)) == v && g.enclosing(c) == g.enclosing(receive)
				ready = measures || closes
				if starters[g.callee(n)] {
					return c.Contains(receive) || g.mayHaveJoined(decl, n, receive.Node().Pos())
				}
				return roles[g.callee(n)] != offHub
			}
			return true
		})
	}
	return ready
}

// mayHaveJoined reports whether a call that may wait for a spawned greenlet ends before pos.
func (g *graph) mayHaveJoined(decl inspector.Cursor, spawn *ast.CallExpr, pos token.Pos) bool {
	for c := range decl.Preorder((*ast.CallExpr)(nil)) {
		call := c.Node().(*ast.CallExpr)
		fn := typeutil.StaticCallee(g.info, call)
		between := spawn.End() < call.End() && call.End() <= pos
		if fn == nil || !between || starters[key(fn)] {
			continue
		}
		mayWait := parking[key(fn)] || fn.Pkg() == g.pass.Pkg || g.summaryOf(fn).Parks
		if mayWait {
			return true
		}
	}
	return false
}
