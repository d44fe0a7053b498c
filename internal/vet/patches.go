package vet

import (
	"go/ast"
	"slices"
)

// patches records what a package, or any that it imports, has made cooperative.
type patches struct {
	Runtime   bool // it imports monkey/all or monkey/required, or refuses to run unpatched
	Client    bool // it calls monkey.PatchAll
	Transport bool // it calls monkey.Transport
}

func (*patches) AFact() {}

// A remedy is what makes a wait harmless, other than a patched build.
type remedy uint8

const (
	noRemedy remedy = iota
	patchedClient
	patchedTransport
	eitherPatch
	ownContext // the wait is one that a patched build leaves uncancellable
)

func (p patches) cover(r remedy) bool {
	switch r {
	case patchedClient:
		return p.Client
	case patchedTransport:
		return p.Transport
	case eitherPatch:
		return p.Client || p.Transport
	default:
		return false
	}
}

// patchedOnly are the packages whose importers work only in a patched build.
var patchedOnly = set(module + "/monkey/{all,required}")

func (g *graph) findPatches() {
	p := &g.patches
	for _, imported := range g.pass.Pkg.Imports() {
		var theirs patches
		g.pass.ImportPackageFact(imported, &theirs)
		p.Runtime = p.Runtime || theirs.Runtime || patchedOnly[imported.Path()]
		p.Client = p.Client || theirs.Client
		p.Transport = p.Transport || theirs.Transport
	}
	for _, obj := range g.info.Uses {
		if obj.Pkg() != nil && obj.Pkg().Path() == module+"/monkey" {
			p.Client = p.Client || obj.Name() == "PatchAll"
			p.Transport = p.Transport || obj.Name() == "Transport"
		}
	}
	p.Runtime = p.Runtime || g.requiresPatch()
	if *p != (patches{}) {
		g.pass.ExportPackageFact(p)
	}
}

// requiresPatch reports whether a command has an "if !monkey.Patched()" that ends it or
// returns, or a test one that skips it. In a library that would more likely be a fallback.
func (g *graph) requiresPatch() bool {
	command := g.pass.Pkg.Name() == "main"
	for c := range g.root.Preorder((*ast.IfStmt)(nil)) {
		check := c.Node().(*ast.IfStmt)
		not, isUnary := check.Cond.(*ast.UnaryExpr)
		asksIfUnpatched := isUnary && g.callee(not.X) == patchedKey
		if !asksIfUnpatched || len(check.Body.List) == 0 {
			continue
		}
		switch last := check.Body.List[len(check.Body.List)-1].(type) {
		case *ast.ReturnStmt:
			if command {
				return true
			}
		case *ast.ExprStmt:
			callee := g.callee(last.X)
			endsProcess := exits[callee] || g.builtin(last.X, "panic") != nil
			endsCommand := command && endsProcess
			if skips[callee] || endsCommand {
				return true
			}
		}
	}
	return false
}

// clientNeeds says what would make the requests of an http.Client cooperative.
func (g *graph) clientNeeds(client ast.Expr) remedy {
	mayBeDefault := slices.ContainsFunc(g.sources(client), func(source ast.Expr) bool {
		if address, ok := source.(*ast.UnaryExpr); ok {
			source = address.X
		}
		_, isLiteral := source.(*ast.CompositeLit)
		return !isLiteral
	})
	if mayBeDefault {
		return eitherPatch
	}
	return patchedTransport
}
