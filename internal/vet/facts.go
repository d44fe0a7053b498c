package vet

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
)

// A wait is one way in which code stalls a hub, or outlasts its cancellation.
type wait struct {
	Chain       []string // the functions of other packages that lead to it
	Cause, Cure string
	Where       string
	Needs       remedy
}

func (w wait) String() string {
	if w.Chain == nil {
		return w.Cause + "; " + w.Cure
	}
	return fmt.Sprintf("%s: at %s, %s; %s", arrows(w.Chain), w.Where, w.Cause, w.Cure)
}

// A summary is what a function's importers need to know about it.
type summary struct {
	Waits    []wait // the nearest for each remedy
	Products []wait // likewise, for the function or handler that it returns
	Wrappers []wait // likewise, for the handler made by the middleware that it returns
	Routes   []wait // likewise, for the handlers that it registers with its arguments
	Parks    bool
	Roles    []role // by parameter

	Reaches  []reach      // by parameter
	Contexts []contextUse // by parameter
	Read     bool         // the function's body was read, so Contexts is complete; never true of a dependency

	GlobalClient string // a global client that it uses, and that hubs must not share
}

// spawnedVar marks a field or global whose value a hub runs.
type spawnedVar struct{}

// cancellableVar marks one whose value runs where a kill or timeout can reach it.
type cancellableVar struct{}

func (*summary) AFact()        {}
func (*cancellableVar) AFact() {}
func (*spawnedVar) AFact()     {}

func (g *graph) summaryOf(fn *types.Func) (s summary) {
	g.pass.ImportObjectFact(fn, &s)
	return s
}

// findForeignWaits makes a stall of each edge that leaves the package for something that waits.
func (g *graph) findForeignWaits(f *function) {
	for _, e := range f.edges {
		for _, w := range g.foreignWaits(e.target) {
			// scanCall has seen the direct calls of the standard library, and knows more about them.
			call, isCall := e.at.(*ast.CallExpr)
			scanned := isCall && w.Chain == nil && g.callee(call) != ""
			if !scanned {
				g.addStall(f, stall{at: e.at, wait: w})
			}
		}
	}
}

// foreignWaits returns the ways in which a target of another package stalls a hub.
func (g *graph) foreignWaits(t target) []wait {
	return slices.DeleteFunc(slices.Clone(g.exportedWaits(t)), isUncancellable)
}

// foreignUncancellable returns such a target's nearest wait that no cancellation ends.
func (g *graph) foreignUncancellable(t target) (w wait, found bool) {
	waits := g.exportedWaits(t)
	if i := slices.IndexFunc(waits, isUncancellable); i >= 0 {
		return waits[i], true
	}
	return wait{}, false
}

func isUncancellable(w wait) bool { return w.Needs == ownContext }

func (g *graph) exportedWaits(t target) []wait {
	switch {
	case t.product != nil:
		return g.summaryOf(t.product).Products
	case t.factory != nil:
		return g.summaryOf(t.factory).Wrappers
	case t.registrar != nil:
		return g.summaryOf(t.registrar).Routes
	case t.foreign == nil:
		return nil
	case cures[key(t.foreign)] != "":
		return []wait{nativeCall(t.foreign)}
	}
	return g.summaryOf(t.foreign).Waits
}

// summarize works out what the importers of fn, which f describes, need to know.
func (g *graph) summarize(fn *types.Func, f *function) summary {
	name := shortName(fn)
	self := target{local: f}
	s := summary{
		Waits:        g.nearestWaits(name, []target{self}),
		Parks:        f.parks != "",
		GlobalClient: g.globalClientOf(f),
	}

	var products []target
	wrappers := resolver{graph: g, seen: map[any]bool{}}
	for _, stmt := range f.returns {
		result := nth(stmt.Results, 0)
		if t := g.info.TypeOf(result); t != nil && isRunnable(t) {
			products = append(products, g.resolve(result)...)
		}
		if isMiddleware(g.info.TypeOf(result)) {
			wrappers.middleware(result)
		}
	}
	s.Wrappers = g.nearestWaits(name+"'s middleware", wrappers.targets)
	s.Products = g.nearestWaits(name+"'s result", products)

	routes := resolver{graph: g, seen: map[any]bool{}}
	for i := range f.signature.Params().Len() {
		param := f.signature.Params().At(i)
		routes.registered(param)
		s.Roles = append(s.Roles, g.roleOf(self, i))
		s.Reaches = append(s.Reaches, g.reachOf(self, i))
		s.Contexts = append(s.Contexts, g.followParameter(f, i))
		if isContext(param.Type()) && !isDependency(g.pass) {
			s.Read = true
		}
	}
	s.Routes = g.nearestWaits(name+"'s routes", routes.targets)
	return s
}

func (g *graph) exportFacts() {
	for fn, f := range g.byObject {
		if !fn.Exported() {
			continue
		}
		if s := g.summarize(fn, f); !s.isEmpty() {
			g.pass.ExportObjectFact(fn, &s)
		}
	}
	for v := range g.spawned {
		if v.Pkg() == g.pass.Pkg && v.Exported() && !isLocal(v) {
			g.pass.ExportObjectFact(v, new(spawnedVar))
		}
	}
	for v := range g.cancellable {
		if v.Pkg() == g.pass.Pkg && v.Exported() && !isLocal(v) {
			g.pass.ExportObjectFact(v, new(cancellableVar))
		}
	}
}

func (s *summary) isEmpty() bool {
	waits := len(s.Waits) + len(s.Products) + len(s.Wrappers) + len(s.Routes)
	nothingOfItself := waits == 0 && !s.Parks && !s.Read && s.GlobalClient == ""
	nothingOfParameters := allZero(s.Roles) && allZero(s.Reaches) && allZero(s.Contexts)
	return nothingOfItself && nothingOfParameters
}

func allZero[T comparable](values []T) bool {
	var zero T
	return !slices.ContainsFunc(values, func(v T) bool { return v != zero })
}

func isRunnable(t types.Type) bool {
	_, isFunc := t.Underlying().(*types.Signature)
	return isFunc || types.NewMethodSet(t).Lookup(nil, "ServeHTTP") != nil
}
