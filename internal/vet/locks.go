package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"
	"golang.org/x/tools/go/types/typeutil"
)

// findParks works out which functions may park their caller.
func (g *graph) findParks() {
	for _, f := range g.functions {
		if i := slices.IndexFunc(f.calls, g.isLockCall); i >= 0 {
			f.unlocks = !lockCalls[g.callee(f.calls[i].CallExpr)]
		}
	}
	for changed := true; changed; {
		changed = false
		for _, f := range g.functions {
			for _, c := range f.calls {
				// A function that unlocks first may well do so in order to park.
				if f.parks == "" && !f.unlocks && !c.detached {
					f.parks = g.parksAt(f, c.CallExpr)
					changed = changed || f.parks != ""
				}
			}
		}
	}
}

func (g *graph) isLockCall(c call) bool {
	_, ok := lockCalls[g.callee(c.CallExpr)]
	return ok
}

// parksAt names what may park in one of f's calls, if anything does.
func (g *graph) parksAt(f *function, call *ast.CallExpr) string {
	for _, t := range f.targetsAt(call) {
		switch {
		case t.foreign != nil && (parking[key(t.foreign)] || g.summaryOf(t.foreign).Parks):
			return t.name()
		case t.foreign != nil && slices.ContainsFunc(g.foreignWaits(t), func(w wait) bool { return g.patches.cover(w.Needs) }):
			return t.name()
		case t.local != nil && t.local.parks != "" && t.local.name == "":
			return t.local.parks
		case t.local != nil && t.local.parks != "":
			return t.name()
		}
	}
	if fn, ok := typeutil.Callee(g.info, call).(*types.Func); ok {
		if slices.ContainsFunc(g.socketsOf(call, fn), func(s socket) bool { return s.certain && !s.native }) {
			return types.ExprString(call.Fun)
		}
	}
	return ""
}

// targetsAt returns what one of f's calls runs: its callee, and the arguments which that calls.
func (f *function) targetsAt(call *ast.CallExpr) (targets []target) {
	for _, e := range f.edges {
		if e.at == call || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return e.at == arg }) {
			targets = append(targets, e.target)
		}
	}
	return targets
}

// findHeldOnces makes a stall of each sync.Once.Do that parks, since Do holds a mutex.
func (g *graph) findHeldOnces(f *function) {
	for _, c := range f.calls {
		if g.callee(c.CallExpr) != "sync.Once.Do" || c.detached {
			continue
		}
		if park := g.parksAt(f, c.CallExpr); park != "" {
			once := cmp.Or(g.receiver(c.CallExpr), c.Fun)
			w := holding("sync.Once", once, park, "guard the set-up with a syncshim.Mutex")
			g.addStall(f, stall{at: c.CallExpr, wait: w})
		}
	}
}

// held maps each lock, as it is spelled, to the call that took it.
type held map[string]*ast.CallExpr

// findHeldLocks makes a stall of the first park under each native lock. A lock counts
// only if it is held on every path, since branches that lock are often correlated.
func (g *graph) findHeldLocks(f *function) {
	if f.body == nil || !slices.ContainsFunc(f.calls, g.isLockCall) {
		return
	}
	blocks := cfg.New(f.body, func(call *ast.CallExpr) bool { return g.builtin(call, "panic") == nil }).Blocks
	atStart := map[*cfg.Block]held{blocks[0]: {}}
	for queue := []*cfg.Block{blocks[0]}; len(queue) > 0; queue = queue[1:] {
		atEnd := g.trackLocks(f, queue[0], atStart[queue[0]], func(*ast.CallExpr, held) {})
		for _, next := range queue[0].Succs {
			locks, visited := atStart[next]
			if !visited {
				atStart[next] = maps.Clone(atEnd)
			}
			before := len(locks)
			maps.DeleteFunc(locks, func(name string, _ *ast.CallExpr) bool { return atEnd[name] == nil })
			if !visited || len(locks) < before {
				queue = append(queue, next)
			}
		}
	}

	reported := map[*ast.CallExpr]bool{}
	for _, block := range blocks {
		if !block.Live {
			continue
		}
		g.trackLocks(f, block, atStart[block], func(call *ast.CallExpr, locks held) {
			for _, name := range slices.Sorted(maps.Keys(locks)) {
				if park := g.parksAt(f, call); park != "" && !reported[locks[name]] {
					reported[locks[name]] = true
					g.addHeldLock(f, call, park, locks[name])
				}
			}
		})
	}
}

// trackLocks returns the locks held after a block, and visits each other call with those held then.
func (g *graph) trackLocks(f *function, block *cfg.Block, locks held, visit func(*ast.CallExpr, held)) held {
	locks = maps.Clone(locks)
	for _, node := range block.Nodes {
		ast.Inspect(node, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncLit, *ast.DeferStmt, *ast.GoStmt:
				return false
			case *ast.CallExpr:
				takes, isLockCall := lockCalls[g.callee(n)]
				switch lock := g.receiver(n); {
				case takes && lock != nil:
					locks[types.ExprString(lock)] = n
				case isLockCall && lock != nil && locks[types.ExprString(lock)] != nil:
					delete(locks, types.ExprString(lock))
				case slices.ContainsFunc(f.targetsAt(n), mayUnlock): // it unlocks under another name, so it could release any of them
					clear(locks)
				default:
					visit(n, locks)
				}
			}
			return true
		})
	}
	return locks
}

func mayUnlock(t target) bool {
	if t.foreign != nil {
		takes, isLockCall := lockCalls[key(t.foreign)]
		return isLockCall && !takes
	}
	return t.local != nil && t.local.unlocks
}

func (g *graph) addHeldLock(f *function, at *ast.CallExpr, park string, lock *ast.CallExpr) {
	method := typeutil.Callee(g.info, lock).(*types.Func)
	kind := typeKey(method.Signature().Recv().Type())[len("sync."):]
	g.addStall(f, stall{
		at:   at,
		wait: holding("sync."+kind, g.receiver(lock), park, "unlock it first, or use syncshim."+kind),
		fix:  func(inspector.Cursor) []analysis.SuggestedFix { return g.fixLock(g.variable(g.receiver(lock)), kind) },
	})
}

func holding(kind string, lock ast.Expr, park, cure string) wait {
	const format = "%s %s is held while %s parks, so the next greenlet to want it freezes the hub"
	return wait{Cause: fmt.Sprintf(format, kind, types.ExprString(lock), park), Cure: cure}
}
