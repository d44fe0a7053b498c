package vet

import (
	"go/ast"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
)

// nearestWaits returns the first wait for each remedy that some targets lead to.
func (g *graph) nearestWaits(name string, from []target) []wait {
	stalls := g.search(name, from, func(f *function) ([]stall, []edge) { return f.stalls, f.edges })
	uncancellable := g.search(name, from, func(f *function) ([]stall, []edge) { return f.uncancellable, f.reached })
	return slices.Concat(
		slices.DeleteFunc(stalls, isUncancellable),
		slices.DeleteFunc(uncancellable, func(w wait) bool { return !isUncancellable(w) }))
}

// search goes breadth first through the waits and edges that contents gives for each function.
func (g *graph) search(name string, from []target, contents func(*function) ([]stall, []edge)) (waits []wait) {
	add := func(chain []string, w wait) {
		if !slices.ContainsFunc(waits, func(other wait) bool { return other.Needs == w.Needs }) {
			w.Chain = slices.Concat(chain, w.Chain)
			if isDependency(g.pass) && w.Needs == noRemedy {
				w.Cure = offload + ", or use the patched build"
			}
			waits = append(waits, w)
		}
	}
	chains := map[*function][]string{}
	var queue []*function
	for _, t := range from {
		if t.local != nil {
			queue = append(queue, t.local)
			chains[t.local] = []string{name}
		}
		for _, w := range g.exportedWaits(t) {
			if w.Chain != nil {
				add([]string{name}, w)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		f := queue[0]
		stalls, edges := contents(f)
		for _, s := range stalls {
			if g.counts(f, s.at) {
				add(chains[f], s.wait)
			}
		}
		for _, e := range edges {
			unvisited := e.local != nil && chains[e.local] == nil
			if unvisited && !f.checksForHub && g.counts(f, e.at) {
				queue = append(queue, e.local)
				chains[e.local] = extend(chains[f], e.local.name)
			}
		}
	}
	return waits
}

// counts reports whether importers should hear of what happens at a node of f. A dependency
// is not the user's to annotate, and often waits only in a rare case, so there only code
// outside every branch, and ahead of every return, counts. The exception is a select in a handler
// that it makes: middleware which queues requests waits only under load, and so in a branch.
func (g *graph) counts(f *function, at ast.Node) bool {
	if !isDependency(g.pass) {
		return true
	}
	_, isSelect := at.(*ast.SelectStmt)
	if isSelect && f.name == "" && servesHTTP(f.signature) {
		return true
	}
	if len(f.returns) > 0 && at.Pos() >= f.returns[0].End() {
		return false
	}
	for c := range g.cursor(at).Enclosing() {
		switch c.ParentEdgeKind() {
		case astedge.IfStmt_Body, astedge.IfStmt_Else, astedge.CaseClause_Body, astedge.CommClause_Body:
			return false
		}
	}
	return true
}
