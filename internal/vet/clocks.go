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
	canWrite := ok && greenlet != "" && leave != ""
	if !canWrite || g.mayHoldLock(c) {
		return nil
	}
	body := loop.Body.Lbrace + 1
	wait := func(channel string) []analysis.TextEdit {
		at := g.endOfComments(c, body)
		tickCase := "case " + receive + channel + ":\n"
		doneCase := "case <-" + greenlet + ".Context().Done():\n" + leave + "\n"
		return replace(at, at, declaration+"\nselect {\n"+tickCase+doneCase+"}"+g.separator(loop.Body))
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
	timeIsImported := ok && pkg.Imported().Path() == "time"
	return "\nvar " + name + " time.Time", name + " = <-", timeIsImported && hidesNothing
}

// stableName spells a channel such as ticker.C, if evaluating it again gives the same one.
func (g *graph) stableName(channel ast.Expr) (string, bool) {
	root := channel
	if selector, ok := channel.(*ast.SelectorExpr); ok {
		root = selector.X
	}
	_, isName := root.(*ast.Ident)
	v := g.variable(root)
	isLocalName := isName && v != nil && isLocal(v)
	assignedOnce := !g.values.params[v] && len(g.values.assigned[v]) == 1
	return types.ExprString(channel), isLocalName && assignedOnce
}

// endOfComments returns the end of the comment that follows pos on its line, or else pos.
func (g *graph) endOfComments(c inspector.Cursor, pos token.Pos) token.Pos {
	body := c.Node().(*ast.RangeStmt).Body
	next := body.Rbrace
	if len(body.List) > 0 {
		next = body.List[0].Pos()
	}
	for _, group := range enclosingFile(c).Comments {
		comment := group.List[0]
		beforeNext := pos <= comment.Pos() && comment.End() <= next
		if beforeNext && g.line(comment.Pos()) == g.line(pos) {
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
