package vet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	astedge "golang.org/x/tools/go/ast/edge"
)

// A kill or timeout reaches less code than a hub runs: not main, a go statement, a shield or
// clean-up. So it has edges of its own, and in place of entries it has scopes.

// A reach says when a function or HTTP handler that is given to another can be cancelled.
type reach uint8

const (
	unreached   reach = iota
	inherited         // when the caller can
	cancellable       // always
)

// linkCancellation finds every scope, and the edges that a cancellation passes along.
// Like link, it repeats until nothing grows.
func (g *graph) linkCancellation() {
	for _, f := range g.functions {
		for _, e := range f.edges {
			if g.cursor(e.at).ParentEdgeKind() == astedge.RangeStmt_X {
				g.addReached(f, e.at, e.target)
			}
		}
	}
	for lastSize := -1; g.reachSize() != lastSize; {
		lastSize = g.reachSize()
		for _, f := range slices.Concat(g.functions, g.scopes) {
			for _, c := range f.calls {
				g.reachCall(f, c)
			}
			g.inheritReach(f)
		}
		for _, v := range g.values.order {
			if g.isCancellable(v) && !g.values.params[v] {
				for _, value := range g.values.assigned[v] {
					g.addScope("the value of "+v.Name(), value)
				}
			}
		}
	}
}

func (g *graph) reachSize() int {
	n := len(g.scopes) + len(g.cancellable)
	for _, f := range g.functions {
		n += len(f.reached) + len(f.reachedVars)
	}
	return n
}

func (g *graph) reachCall(f *function, c call) {
	if g.info.Types[c.Fun].IsType() {
		return
	}
	cleansUp := g.isCleanUp(g.cursor(c.CallExpr))
	passesOn := !c.detached && !cleansUp
	// Only a shield or a new greenlet escapes the cancellation that clean-up follows.
	if nestedScopes[g.callee(c.CallExpr)] && (cleansUp || f.cleansUp) {
		return
	}
	for _, t := range g.resolve(c.Fun) {
		if passesOn {
			g.addReached(f, c.CallExpr, t)
			g.addReached(f, c.CallExpr, g.implementations(t.foreign)...)
		}
		for i, arg := range g.arguments(c.CallExpr) {
			switch r := g.reachOf(t, i); {
			case r == cancellable:
				g.addScope(t.name(), arg)
			case r == inherited && passesOn:
				g.addReached(f, arg, g.resolve(arg)...)
			}
		}
	}
}

// implementations returns this package's versions of a method of an interface that it declares.
// Another package's interface, such as io.Reader, has too many that its callers never meet.
func (g *graph) implementations(method *types.Func) (targets []target) {
	if method == nil || method.Pkg() != g.pass.Pkg || method.Signature().Recv() == nil {
		return nil
	}
	declared, ok := method.Signature().Recv().Type().Underlying().(*types.Interface)
	if !ok {
		return nil
	}
	for _, f := range g.functions {
		if !strings.HasSuffix(f.name, "."+method.Name()) {
			continue
		}
		receiver := f.signature.Recv().Type()
		if types.Implements(receiver, declared) || types.Implements(types.NewPointer(receiver), declared) {
			targets = append(targets, target{local: f})
		}
	}
	return targets
}

// reachOf says when t's argument i can be cancelled.
func (g *graph) reachOf(t target, i int) reach {
	switch {
	case t.local != nil:
		param := parameter(t.local.signature, i)
		if g.cancellable[param] {
			return cancellable
		}
		if slices.Contains(t.local.reachedVars, param) {
			return inherited
		}
	case t.foreign != nil:
		name := key(t.foreign)
		r := g.roleOf(t, i)
		if cancellers[name] && r != unknown {
			return cancellable
		}
		if roles[name] == called && r == called && !shields[name] {
			return inherited
		}
		if reaches := g.summaryOf(t.foreign).Reaches; len(reaches) > 0 {
			return reaches[min(i, len(reaches)-1)]
		}
	}
	return unreached
}

func (g *graph) addReached(f *function, at ast.Node, targets ...target) {
	for _, t := range targets {
		if e := (edge{at, t}); !slices.Contains(f.reached, e) {
			f.reached = append(f.reached, e)
		}
	}
}

func (g *graph) addScope(name string, value ast.Expr) {
	if value == nil || slices.ContainsFunc(g.scopes, func(f *function) bool { return f.spawns == value }) {
		return
	}
	scope := &function{spawns: value, cancelPath: []string{name}}
	g.addReached(scope, value, g.resolve(value)...)
	g.scopes = append(g.scopes, scope)
}

// inheritReach is inherit for the edges that a cancellation passes along.
func (g *graph) inheritReach(f *function) {
	for _, v := range invokedBy(f, f.reached, func(callee *function) []*types.Var { return callee.reachedVars }) {
		switch {
		case f.spawns == nil && !slices.Contains(f.reachedVars, v):
			f.reachedVars = append(f.reachedVars, v)
		case f.spawns != nil && g.alwaysRuns(f, v):
			g.cancellable[v] = true
		}
	}
}

// isCancellable reports whether what v holds runs in a scope, as this package or v's own has it.
func (g *graph) isCancellable(v *types.Var) bool {
	if v.Pkg() == g.pass.Pkg {
		return g.cancellable[v]
	}
	return key(v) == bridgeKey || g.pass.ImportObjectFact(v, new(cancellableVar))
}

// markCancellable gives a shortest path to each function that a kill or timeout reaches.
func (g *graph) markCancellable() {
	for queue := slices.Clone(g.scopes); len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		for _, e := range f.reached {
			if e.local != nil && e.local.cancelPath == nil && !f.checksForHub {
				e.local.cancelPath = extend(f.cancelPath, e.local.name)
				queue = append(queue, e.local)
			}
		}
	}
}

// home returns the outermost function that f is written in and shares its cancellation with.
func (g *graph) home(f *function) *function {
	for f.name == "" && f.body != nil {
		outer := g.enclosing(f.cursor.Parent())
		if !slices.ContainsFunc(outer.reached, func(e edge) bool { return e.local == f }) {
			break
		}
		f = outer
	}
	return f
}
