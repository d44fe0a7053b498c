package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// A graph is one package's functions and the calls between them.
type graph struct {
	pass    *analysis.Pass
	info    *types.Info
	root    inspector.Cursor
	cursors map[ast.Node]inspector.Cursor // of every node, since a search is slow in a large package

	values  values
	routes  routes
	ignored map[line]bool
	patches patches

	functions []*function // in source order, and then the entries and stand-ins
	bySyntax  map[ast.Node]*function
	byObject  map[*types.Func]*function
	entries   map[ast.Expr]*function
	standIns  map[ast.Expr]*function
	spawned   map[*types.Var]bool // whatever these hold ends up running in a hub

	scopes      []*function
	cancellable map[*types.Var]bool       // whatever these hold ends up running in a scope
	contextUses map[*types.Var]contextUse // by parameter
	stops       map[ast.Node]token.Pos    // see firstStop

	globalClients map[*function]string // see findGlobalClients
}

// A function is a declaration, a literal, a file's initialisers, an entry, a scope or a stand-in.
// An entry stands for a hub calling a value that it was given, so it has edges and no body.
// A scope is the same for a value that runs where a kill or timeout can reach it.
// A stand-in is one of stallingHandlers where it is used, so it has only a stall.
type function struct {
	name      string           // empty for a literal
	cursor    inspector.Cursor // of the declaration or literal
	body      *ast.BlockStmt
	signature *types.Signature
	spawns    ast.Expr // the value that an entry or scope calls

	calls        []call
	returns      []*ast.ReturnStmt
	edges        []edge
	invokes      []*types.Var // the parameters, fields and globals that it calls
	stalls       []stall
	parks        string // a call by which it may park, if any
	unlocks      bool   // it releases a native lock that its caller took
	checksForHub bool   // it branches on one of hubChecks, so its waits are not reported

	hubPath  []string // how a hub comes to run it; nil if none is known to
	callback bool     // that path starts at one of callbacks

	reached       []edge       // the edges that its cancellation passes along
	reachedVars   []*types.Var // those of invokes that it reaches
	uncancellable []stall
	cleansUp      bool     // clean-up may run it
	cancelPath    []string // how a kill or timeout comes to reach it; nil if none is known to
}

// contains reports whether a position is within f's declaration or literal.
func (f *function) contains(pos token.Pos) bool {
	return f.cursor.Node().Pos() <= pos && pos < f.cursor.Node().End()
}

// A call is one call that a function makes.
type call struct {
	*ast.CallExpr
	detached bool // by a go statement
}

// An edge says that a function runs its target, on its own goroutine.
type edge struct {
	at ast.Node
	target
}

// A stall is a wait, and the place in this package that leads to it.
type stall struct {
	wait
	at     ast.Node
	fix    fixer         // if any; it needs the finished graph
	opened *ast.CallExpr // for a call on a socket, where that was opened, if known
}

type fixer func(at inspector.Cursor) []analysis.SuggestedFix

func newGraph(pass *analysis.Pass) *graph {
	g := &graph{
		pass:     pass,
		info:     pass.TypesInfo,
		root:     inspector.New(pass.Files).Root(), // not the shared pass, which would index the standard library too
		cursors:  map[ast.Node]inspector.Cursor{},
		bySyntax: map[ast.Node]*function{},
		byObject: map[*types.Func]*function{},
		entries:  map[ast.Expr]*function{},
		standIns: map[ast.Expr]*function{},
		spawned:  map[*types.Var]bool{},

		cancellable: map[*types.Var]bool{},
		contextUses: map[*types.Var]contextUse{},
		stops:       map[ast.Node]token.Pos{},

		globalClients: map[*function]string{},
	}
	g.findIgnored()
	g.findPatches()
	g.indexValues()
	g.indexRoutes()
	g.declareFunctions()
	for _, f := range g.functions {
		g.scan(f)
	}
	g.link()
	g.findParks()
	for _, f := range g.functions {
		g.findForeignWaits(f)
		g.findHeldLocks(f)
		g.findHeldOnces(f)
	}
	g.markRunByHub()
	g.markCleanUp()
	g.linkCancellation()
	for _, f := range slices.Concat(g.functions, g.scopes) {
		g.findUncancellable(f)
	}
	g.markCancellable()
	g.findGlobalClients()
	g.exportFacts()
	return g
}

// addStall records that f waits natively at s.at, unless f checks for a hub, the line is
// marked to be ignored, or the package has made that wait cooperative.
func (g *graph) addStall(f *function, s stall) {
	if f.checksForHub || g.isIgnored(s.at) || g.patches.cover(s.Needs) {
		return
	}
	if s.Where == "" {
		s.Where = g.where(s.at.Pos())
	}
	f.stalls = append(f.stalls, s)
}

// enclosing returns the innermost function around a node.
func (g *graph) enclosing(c inspector.Cursor) *function {
	for outer := range c.Enclosing() {
		if f := g.bySyntax[outer.Node()]; f != nil {
			return f
		}
	}
	return nil
}

func (g *graph) cursor(node ast.Node) inspector.Cursor {
	if len(g.cursors) == 0 {
		for c := range g.root.Preorder() {
			g.cursors[c.Node()] = c
		}
	}
	return g.cursors[node]
}

func (g *graph) where(pos token.Pos) string {
	position := g.pass.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line)
}
