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

// In a patched build Go's own waits let other greenlets run, but no kill or timeout ends them.

func uncancellable(what, cure string) wait {
	return wait{Cause: "no kill or timeout ends " + what, Cure: cure, Needs: ownContext}
}

// findUncancellable finds the waits of f that would outlast its cancellation.
// A dependency's are left out: they are many, and its callers can only give it a context.
func (g *graph) findUncancellable(f *function) {
	if isDependency(g.pass) || f.checksForHub {
		return
	}
	for _, e := range f.reached {
		if w, found := g.foreignUncancellable(e.target); found {
			g.addUncancellable(f, stall{at: e.at, wait: w})
		}
	}
	if f.body == nil {
		return
	}
	g.walk(f, func(c inspector.Cursor) {
		if _, isDefer := c.Node().(*ast.DeferStmt); isDefer {
			g.findEndedContexts(f, c)
		}
		s, found := g.uncancellableAt(c)
		if !found {
			s, found = g.wrongContextAt(f, c)
		}
		if found && !g.isCleanUp(c) {
			s.at = c.Node()
			g.addUncancellable(f, s)
		}
	})
}

func (g *graph) addUncancellable(f *function, s stall) {
	if g.isIgnored(s.at) {
		return
	}
	if s.Where == "" {
		s.Where = g.where(s.at.Pos())
	}
	f.uncancellable = append(f.uncancellable, s)
}

func (g *graph) uncancellableAt(c inspector.Cursor) (s stall, found bool) {
	switch n := c.Node().(type) {
	case *ast.CallExpr:
		if c.ParentEdgeKind() != astedge.GoStmt_Call {
			return g.uncancellableCall(c, n)
		}
	case *ast.UnaryExpr:
		if n.Op == token.ARROW && !isSelectCase(c) {
			return g.uncancellableReceive(c, n.X)
		}
	case *ast.SendStmt:
		mayBeFull := !g.isBuffered(n.Chan) || g.takesPermit(c, n)
		mayWait := mayBeFull && !isSelectCase(c)
		return stall{wait: uncancellable("a channel send", "use hub.Send")}, mayWait && !g.partnerIsCancelled(c, n.Chan)
	case *ast.SelectStmt:
		mayEnd := slices.ContainsFunc(n.Body.List, func(s ast.Stmt) bool { return g.endsSelect(c, s.(*ast.CommClause)) })
		return stall{wait: uncancellable("this select", "add a case for <-greenlet.Context().Done()")}, !mayEnd
	case *ast.RangeStmt:
		return g.uncancellableRange(c, n.X)
	}
	return stall{}, false
}

func (g *graph) uncancellableCall(c inspector.Cursor, call *ast.CallExpr) (s stall, found bool) {
	fn, ok := typeutil.Callee(g.info, call).(*types.Func)
	if !ok || patchedCures[key(fn)] == "" {
		return stall{}, false
	}
	s.wait = uncancellable(shortName(fn), patchedCures[key(fn)])
	receiver := g.receiver(call)
	switch {
	case key(fn) == "time.Sleep":
		duration := g.info.Types[call.Args[0]].Value
		s.fix = g.ifCallersStop(g.fixSleep)
		return s, duration == nil || constant.Sign(duration) > 0
	case fn.Pkg().Path() == "os/exec":
		return s, g.comesOnlyFrom(receiver, func(source ast.Expr) bool { return g.callee(source) == "os/exec.Command" })
	case key(fn) == "sync.WaitGroup.Wait" && g.localNames(receiver) == nil: // who it waits for is out of sight
		return stall{}, false
	}
	return s, receiver == nil || !g.partnerIsCancelled(c, receiver)
}

func (g *graph) uncancellableReceive(c inspector.Cursor, channel ast.Expr) (s stall, found bool) {
	switch {
	case g.callee(channel) == "time.After":
		return stall{wait: uncancellable("a receive from time.After", "use timeshim.Sleep"), fix: g.ifCallersStop(g.fixAfter)}, true
	case g.isClock(channel):
		return stall{wait: uncancellable("a receive from a timer or ticker", "use hub.Recv"), fix: g.ifCallersStop(g.fixReceive)}, !g.drainsTimer(c)
	}
	// Giving up on any other channel may leave its sender waiting for ever, so there is no fix.
	return stall{wait: uncancellable("a channel receive", "use hub.Recv")}, g.mayOutlast(c, channel)
}

func (g *graph) uncancellableRange(c inspector.Cursor, channel ast.Expr) (s stall, found bool) {
	if _, ok := underlying(g.info.TypeOf(channel)).(*types.Chan); !ok {
		return stall{}, false
	}
	if g.isClock(channel) {
		const cure = "loop on a select that has a case for <-greenlet.Context().Done()"
		return stall{wait: uncancellable("a range over a ticker", cure), fix: g.ifCallersStop(g.fixTickerRange)}, true
	}
	return stall{wait: uncancellable("a range over a channel", "loop on hub.Recv")}, g.mayOutlast(c, channel)
}

// mayOutlast reports whether a receive may wait, with nothing to end it when its greenlet is cancelled.
func (g *graph) mayOutlast(c inspector.Cursor, channel ast.Expr) bool {
	sendersHaveEnded := g.isBuffered(channel) && g.followsJoin(c)
	isReady := sendersHaveEnded || g.seemsReady(c, channel)
	return !isReady && !g.mayBeDone(channel) && !g.partnerIsCancelled(c, channel)
}

// followsJoin reports whether the function has waited for its goroutines ahead of c.
func (g *graph) followsJoin(c inspector.Cursor) bool {
	return slices.ContainsFunc(g.enclosing(c).calls, func(call call) bool {
		return call.End() <= c.Node().Pos() && joins[g.callee(call.CallExpr)]
	})
}

// endsSelect reports whether a case keeps its select from outlasting a cancellation.
// Whether a context is the right one is for wrongContextAt to say.
func (g *graph) endsSelect(stmt inspector.Cursor, clause *ast.CommClause) bool {
	if clause.Comm == nil {
		return true
	}
	if send, ok := clause.Comm.(*ast.SendStmt); ok {
		return g.partnerIsCancelled(stmt, send.Chan)
	}
	channel := receivedFrom(clause.Comm)
	return g.mayBeDone(channel) || g.partnerIsCancelled(stmt, channel)
}

// mayBeDone reports whether a channel is a context's, or has the type of one and comes from out of sight.
func (g *graph) mayBeDone(channel ast.Expr) bool {
	doneType := types.NewChan(types.RecvOnly, types.NewStruct(nil, nil))
	hasDoneType := types.Identical(underlying(g.info.TypeOf(channel)), doneType)
	return slices.ContainsFunc(g.sources(channel), func(source ast.Expr) bool {
		looksLikeDone := hasDoneType && g.builtin(source, "make") == nil
		return looksLikeDone || g.isDone(source)
	})
}

// isClock reports whether a channel is one of package time's, which nobody waits to send on.
func (g *graph) isClock(channel ast.Expr) bool {
	if field := g.variable(channel); field != nil && key(field) == "time.C" {
		return true
	}
	return g.comesOnlyFrom(channel, func(source ast.Expr) bool {
		return g.callee(source) == "time.Tick" || g.callee(source) == "time.After"
	})
}

// drainsTimer matches the receive of "if !t.Stop() { <-t.C }".
func (g *graph) drainsTimer(receive inspector.Cursor) bool {
	for outer := range receive.Enclosing((*ast.IfStmt)(nil)) {
		return g.calls(outer.Node().(*ast.IfStmt).Cond, "time.Timer.Stop")
	}
	return false
}

// partnerIsCancelled reports whether the other side of a wait on a channel, WaitGroup or Cond
// may hear of the cancellation, and so end the wait: it was given a context, or is in a group.
func (g *graph) partnerIsCancelled(wait inspector.Cursor, on ast.Expr) bool {
	for decl := range wait.Enclosing((*ast.FuncDecl)(nil)) {
		if g.calls(decl.Node(), "context.AfterFunc") {
			return true
		}
	}
	madeWithContext := func(source ast.Expr) bool { return source != nil && g.mentionsContext(source) }
	if slices.ContainsFunc(g.sources(on), madeWithContext) {
		return true
	}
	for _, v := range g.localNames(on) {
		for _, use := range g.values.uses[v] {
			if g.startsCancelledPartner(g.cursor(use), wait) {
				return true
			}
		}
	}
	return false
}

// startsCancelledPartner reports whether a use is within a call that hands it to such a partner.
func (g *graph) startsCancelledPartner(use, wait inspector.Cursor) bool {
	for outer := range use.Enclosing((*ast.CallExpr)(nil)) {
		call := outer.Node().(*ast.CallExpr)
		runsWait := slices.ContainsFunc(g.resolve(call.Fun), func(t target) bool { return t.local == g.enclosing(wait) })
		if outer.Contains(wait) || runsWait {
			return false
		}
		if groupSpawns[g.callee(call)] || g.mentionsContext(call) {
			return true
		}
	}
	return false
}

// localNames returns the local variables and parameters through which a value has come to expr.
func (g *graph) localNames(expr ast.Expr) (names []*types.Var) {
	for queue := []ast.Expr{expr}; len(queue) > 0; queue = queue[1:] {
		if v := g.container(queue[0]); v != nil && isLocal(v) && !slices.Contains(names, v) {
			names = append(names, v)
			queue = slices.Concat(queue, g.values.assigned[v], g.values.passed[v])
		}
	}
	return names
}

// mentionsContext reports whether a context that can end appears within node.
func (g *graph) mentionsContext(node ast.Node) bool {
	for n := range ast.Preorder(node) {
		expr, ok := n.(ast.Expr)
		isContextValue := ok && g.info.Types[expr].IsValue() && isContext(g.info.TypeOf(expr))
		if isContextValue && !g.comesOnlyFrom(expr, g.isBackground) {
			return true
		}
	}
	return false
}
