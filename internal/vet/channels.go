package vet

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

func (g *graph) scanSelect(f *function, stmt *ast.SelectStmt) {
	hasDefault := slices.ContainsFunc(stmt.Body.List, func(s ast.Stmt) bool { return s.(*ast.CommClause).Comm == nil })
	if !hasDefault {
		g.addStall(f, stall{at: stmt, wait: stalling("a select without default", "use syncshim.Select, or "+offload)})
	}
}

// scanSend passes over a buffered channel, which is usually made large enough never to fill.
func (g *graph) scanSend(f *function, c inspector.Cursor, send *ast.SendStmt) {
	if !isSelectCase(c) && !g.isBuffered(send.Chan) {
		g.addStall(f, stall{at: send, wait: stalling("a channel send", "use hub.Send"), fixes: g.fixSend(c)})
	}
}

func (g *graph) scanReceive(f *function, c inspector.Cursor, receive *ast.UnaryExpr) {
	if !isSelectCase(c) && !g.seemsReady(c, receive.X) {
		g.addStall(f, stall{at: receive, wait: stalling("a channel receive", "use hub.Recv"), fixes: g.fixReceive(c)})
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

// seemsReady reports whether the code ahead of a receive, in the same declaration, has
// closed the channel, measured it, or put something in its buffer. A deferred close
// or a goroutine's send may be yet to come.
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
				ready = g.container(nth(g.builtin(n, "len"), 0)) == v ||
					g.container(nth(g.builtin(n, "close"), 0)) == v && g.enclosing(c) == g.enclosing(receive)
				return roles[g.callee(n)] != offHub
			}
			return true
		})
	}
	return ready
}
