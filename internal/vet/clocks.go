package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// The fixes for waits on package time's channels.

func (g *graph) fixAfter(c inspector.Cursor) []analysis.SuggestedFix {
	call, ok := c.Node().(*ast.UnaryExpr).X.(*ast.CallExpr)
	if !ok || c.ParentEdgeKind() != astedge.ExprStmt_X {
		return g.fixReceive(c)
	}
	return g.sleepInstead(c, call)
}

// fixTickerRange writes a select, since hub.Recv would go on taking the ticks that
// are ready for a loop that is slower than its ticker.
func (g *graph) fixTickerRange(c inspector.Cursor) []analysis.SuggestedFix {
	loop := c.Node().(*ast.RangeStmt)
	greenlet, imports := g.qualifier(c, "greenlet")
	leave := g.returnWith(c, greenlet+".Cancelled()")
	declaration, receive, ok := g.tickReceiver(loop)
	if greenlet == "" || leave == "" || !ok || g.mayHoldLock(c) {
		return nil
	}
	body := loop.Body.Lbrace + 1
	wait := func(channel string) []analysis.TextEdit {
		return replace(g.endOfComments(c, body), g.endOfComments(c, body), declaration+
			"\nselect {\ncase "+receive+channel+":\ncase <-"+greenlet+".Context().Done():\n"+leave+"\n}"+g.separator(loop.Body))
	}

	var edits []analysis.TextEdit
	if channel, ok := g.stableName(loop.X); ok {
		edits = slices.Concat(replace(loop.For, loop.Body.Lbrace, "for "), wait(channel))
	} else if g.lookup("ticks", body) == nil { // the range evaluated it once
		edits = slices.Concat(replace(loop.For, loop.X.Pos(), "for ticks := "), replace(loop.X.End(), loop.Body.Lbrace, "; ; "), wait("ticks"))
	} else {
		return nil
	}
	return fix("Select on greenlet.Context() too", imports, edits, g.dropUnreachableReturn(c))
}

// tickReceiver writes the start of the case that takes a tick, and the declaration that it needs.
func (g *graph) tickReceiver(loop *ast.RangeStmt) (declaration, receive string, ok bool) {
	if loop.Key == nil {
		return "", "<-", true
	}
	name := types.ExprString(loop.Key)
	if loop.Tok != token.DEFINE {
		return "", name + " = <-", true
	}
	pkg, ok := g.lookup("time", loop.Pos()).(*types.PkgName)
	hidesNothing := g.lookup(name, loop.Pos()) == nil && g.info.Scopes[loop.Body].Lookup(name) == nil
	return "\nvar " + name + " time.Time", name + " = <-", ok && pkg.Imported().Path() == "time" && hidesNothing
}

// stableName spells a channel such as ticker.C, if evaluating it again gives the same one.
func (g *graph) stableName(channel ast.Expr) (string, bool) {
	root := channel
	if selector, ok := channel.(*ast.SelectorExpr); ok {
		root = selector.X
	}
	_, isName := root.(*ast.Ident)
	v := g.variable(root)
	return types.ExprString(channel), isName && v != nil && isLocal(v) && !g.values.params[v] && len(g.values.assigned[v]) == 1
}

// endOfComments returns the end of the comment that follows pos on its line, or else pos.
func (g *graph) endOfComments(c inspector.Cursor, pos token.Pos) token.Pos {
	body := c.Node().(*ast.RangeStmt).Body
	next := body.Rbrace
	if len(body.List) > 0 {
		next = body.List[0].Pos()
	}
	for _, group := range enclosingFile(c).Comments {
		if comment := group.List[0]; pos <= comment.Pos() && comment.End() <= next && g.line(comment.Pos()) == g.line(pos) {
			return comment.End()
		}
	}
	return pos
}

// separator returns what must come between a new first statement and the old one.
func (g *graph) separator(body *ast.BlockStmt) string {
	if len(body.List) > 0 && g.line(body.List[0].Pos()) == g.line(body.Lbrace) {
		return "\n"
	}
	return ""
}

// dropUnreachableReturn deletes the "return nil" that only a range needs after it.
func (g *graph) dropUnreachableReturn(loop inspector.Cursor) []analysis.TextEdit {
	for branch := range loop.Preorder((*ast.BranchStmt)(nil)) {
		if branch.Node().(*ast.BranchStmt).Tok == token.BREAK {
			return nil
		}
	}
	next, ok := loop.NextSibling()
	if !ok {
		return nil
	}
	stmt, ok := next.Node().(*ast.ReturnStmt)
	follows := ok && g.line(stmt.Pos()).number == g.line(loop.Node().End()).number+1
	if !follows || len(stmt.Results) != 1 || !g.info.Types[stmt.Results[0]].IsNil() {
		return nil
	}
	return replace(loop.Node().End(), stmt.End(), "")
}
