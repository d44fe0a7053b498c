package vet

import (
	"go/ast"
	"go/types"
	"slices"
)

// link finds every edge and entry. What a call does with its arguments depends on
// the edges of its callee, so link repeats until nothing grows.
func (g *graph) link() {
	for lastSize := -1; g.size() != lastSize; {
		lastSize = g.size()
		for i := 0; i < len(g.functions); i++ { // entries are appended meanwhile
			f := g.functions[i]
			g.addEdges(f, f.spawns, f.spawns)
			for _, c := range f.calls {
				g.linkCall(f, c)
			}
			g.inherit(f)
		}
		for _, v := range g.values.order {
			if g.isSpawned(v) && !g.values.params[v] {
				for _, value := range g.values.assigned[v] {
					g.addEntry("the value of "+v.Name(), value, false)
				}
			}
		}
	}
}

func (g *graph) size() int {
	n := len(g.functions) + len(g.spawned)
	for _, f := range g.functions {
		n += len(f.edges) + len(f.invokes)
	}
	return n
}

func (g *graph) linkCall(f *function, c call) {
	if g.info.Types[c.Fun].IsType() {
		return
	}
	if !c.detached {
		g.addEdges(f, c.CallExpr, c.Fun)
	}
	for _, t := range g.resolve(c.Fun) {
		for i, arg := range g.arguments(c.CallExpr) {
			switch g.roleOf(t, i) {
			case spawned:
				g.addEntry(t.name(), arg, t.foreign != nil && callbacks[key(t.foreign)])
			case called:
				if !c.detached {
					g.addEdges(f, arg, arg)
				}
			}
		}
	}
}

// roleOf says what t does with its argument i.
func (g *graph) roleOf(t target, i int) role {
	switch {
	case t.local != nil:
		param := parameter(t.local.signature, i)
		if g.spawned[param] {
			return spawned
		}
		if slices.Contains(t.local.invokes, param) {
			return called
		}
	case t.foreign != nil:
		param := parameter(t.foreign.Signature(), i)
		if r, ok := roles[key(t.foreign)]; ok && param != nil {
			if _, isFunc := param.Type().Underlying().(*types.Signature); isFunc || isHandler(param.Type()) {
				return r
			}
		}
		if roles := g.summaryOf(t.foreign).Roles; len(roles) > 0 {
			return roles[min(i, len(roles)-1)]
		}
	}
	return unknown
}

func (t target) name() string {
	if t.foreign != nil {
		return shortName(t.foreign)
	}
	if t.local.name == "" {
		return "a function literal"
	}
	return t.local.name
}

func (g *graph) addEdges(f *function, at ast.Node, callee ast.Expr) {
	for _, t := range g.resolve(callee) {
		if e := (edge{at, t}); !slices.Contains(f.edges, e) {
			f.edges = append(f.edges, e)
		}
	}
}

func (g *graph) addEntry(name string, value ast.Expr, callback bool) {
	if value != nil && g.entries[value] == nil {
		g.entries[value] = &function{spawns: value, hubPath: []string{name}, callback: callback}
		g.functions = append(g.functions, g.entries[value])
	}
}

// inherit notes the variables that f calls, itself or through the literals that it runs.
// A named function's are left to it, since it may serve callers outside the hub too;
// but what an entry runs is in the hub for certain.
func (g *graph) inherit(f *function) {
	for _, v := range invokedBy(f, f.edges, func(callee *function) []*types.Var { return callee.invokes }) {
		switch {
		case f.spawns == nil && !slices.Contains(f.invokes, v):
			f.invokes = append(f.invokes, v)
		case f.spawns != nil && g.alwaysRuns(f, v):
			g.spawned[v] = true
		}
	}
}

// invokedBy returns the variables that f calls along some of its edges, given those of each callee.
func invokedBy(f *function, edges []edge, invokes func(*function) []*types.Var) (vars []*types.Var) {
	for _, e := range edges {
		if e.variable != nil {
			vars = append(vars, e.variable)
		}
		if e.local == nil {
			continue
		}
		isLiteral := e.local.name == ""
		if !isLiteral && f.spawns == nil {
			continue
		}
		for _, v := range invokes(e.local) {
			if !slices.Contains(slices.Collect(e.local.signature.Params().Variables()), v) {
				vars = append(vars, v)
			}
		}
	}
	return vars
}

// alwaysRuns reports whether an entry or scope that calls v does so for every value of v.
// A closure that is spawned from outside says nothing of its maker's other callers.
func (g *graph) alwaysRuns(entry *function, v *types.Var) bool {
	return !g.values.params[v] || v.Parent().Contains(entry.spawns.Pos())
}

// isSpawned reports whether a hub runs what v holds, as this package or v's own has it.
func (g *graph) isSpawned(v *types.Var) bool {
	if v.Pkg() == g.pass.Pkg {
		return g.spawned[v]
	}
	return key(v) == bridgeKey || g.pass.ImportObjectFact(v, new(spawnedVar))
}

// markRunByHub gives a shortest path to each function that a hub runs. Paths from callbacks
// come first, since they allow the least, and then those from other entries, which say
// more than a call that needs a hub does.
func (g *graph) markRunByHub() {
	done := map[*function]bool{}
	for _, starts := range []func(*function) bool{
		func(f *function) bool { return f.callback },
		func(f *function) bool { return f.spawns != nil },
		func(f *function) bool { return f.hubPath != nil },
	} {
		var queue []*function
		for _, f := range g.functions {
			if !done[f] && starts(f) {
				queue = append(queue, f)
				done[f] = true
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			f := queue[0]
			for _, e := range f.edges {
				if e.local != nil && !done[e.local] && !f.checksForHub {
					e.local.hubPath = extend(f.hubPath, e.local.name)
					e.local.callback = f.callback
					queue = append(queue, e.local)
					done[e.local] = true
				}
			}
		}
	}
}

// extend copies a path, with a name added unless it is a literal's.
func extend(path []string, name string) []string {
	if name == "" {
		return path
	}
	return append(slices.Clip(path), name)
}
