package vet

import (
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// What the fixes need to write: names that resolve, and return statements.

// lookup returns what a name means at pos.
func (g *graph) lookup(name string, pos token.Pos) types.Object {
	_, obj := g.pass.Pkg.Scope().Innermost(pos).LookupParent(name, pos)
	return obj
}

// mayDeclare reports whether a new variable at pos would neither hide nor clash with another.
func (g *graph) mayDeclare(name string, pos token.Pos) bool {
	return g.lookup(name, pos) == nil && g.pass.Pkg.Scope().Innermost(pos).Lookup(name) == nil
}

// qualifier returns the name of one of greenhub's packages at c, and the edits that import
// it. The name is empty if it is taken. The driver drops the imports that fixes leave unused.
func (g *graph) qualifier(c inspector.Cursor, pkg string) (string, []analysis.TextEdit) {
	file := enclosingFile(c)
	path := module + "/" + pkg
	pos := c.Node().Pos()
	for _, spec := range file.Imports {
		name := g.info.PkgNameOf(spec)
		importsIt := name != nil && name.Imported().Path() == path
		if importsIt && g.lookup(name.Name(), pos) == name {
			return name.Name(), nil
		}
	}
	if g.lookup(pkg, pos) != nil {
		return "", nil
	}
	return pkg, g.addImport(file, strconv.Quote(path))
}

func enclosingFile(c inspector.Cursor) (file *ast.File) {
	for outer := range c.Enclosing((*ast.File)(nil)) {
		file = outer.Node().(*ast.File)
	}
	return file
}

// addImport makes edits that merge with any other fix's: all punctuation is the same in
// each and has a position of its own, and the paths land in one run, which formatting
// sorts and rids of duplicates.
func (g *graph) addImport(file *ast.File, path string) []analysis.TextEdit {
	var last *ast.GenDecl
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.IMPORT && len(decl.Specs) > 0 {
			last = decl
		}
	}
	if last == nil { // then only a channel can be at fault, so every fix wants the same path
		return replace(file.Name.End(), file.Name.End(), "\n\nimport "+path)
	}
	spec := last.Specs[len(last.Specs)-1].(*ast.ImportSpec)
	insert := func(pos token.Pos, text string) []analysis.TextEdit { return replace(pos, pos, text) }
	switch {
	case !last.Rparen.IsValid():
		keywordEnd := last.Pos() + token.Pos(len("import"))
		return slices.Concat(insert(keywordEnd, " (\n"), insert(spec.Pos(), path+"\n"), insert(spec.End(), "\n)"))
	case g.line(last.Rparen) == g.line(spec.End()):
		return insert(spec.Pos(), path+"\n")
	case strings.Contains(spec.Path.Value, "."):
		return insert(last.Rparen, path+"\n")
	}
	return slices.Concat(insert(last.Rparen-1, "\n"), insert(last.Rparen, path+"\n")) // apart from the standard library
}

// returnWith writes the statement by which the function around c leaves with an error. It is
// empty if that would skip clean-up, or leave a caller thinking that all went well.
func (g *graph) returnWith(c inspector.Cursor, err string) string {
	var results *ast.FieldList
	f := g.enclosing(c)
	switch n := f.cursor.Node().(type) {
	case *ast.FuncDecl:
		results = n.Type.Results
	case *ast.FuncLit:
		results = n.Type.Results
	}
	count := results.NumFields()
	switch {
	case g.mayCleanUpAfter(c):
		return ""
	case count == 0 && g.onlyHubCalls(f) && !isFrameworkHandler(f.signature):
		return "return"
	case count == 0 || !isError(f.signature.Results().At(count-1).Type()):
		return ""
	}
	var values []string
	for _, field := range results.List {
		for range max(1, len(field.Names)) {
			values = append(values, g.zero(field.Type, c.Node().Pos()))
		}
	}
	values[count-1] = err
	if slices.Contains(values, "") {
		return ""
	}
	return "return " + strings.Join(values, ", ")
}

// zero writes the zero value of a type, or nothing if the type's name is hidden at pos.
func (g *graph) zero(typ ast.Expr, pos token.Pos) string {
	t := g.info.TypeOf(typ)
	_, isParam := types.Unalias(t).(*types.TypeParam)
	switch u := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case u.Info()&types.IsString != 0:
			return `""`
		case u.Info()&types.IsBoolean != 0:
			return "false"
		case u.Info()&types.IsNumeric != 0:
			return "0"
		}
		return "nil"
	case *types.Struct, *types.Array:
	default:
		if !isParam {
			return "nil"
		}
	}
	for n := range ast.Preorder(typ) {
		name, ok := n.(*ast.Ident)
		if !ok {
			continue
		}
		meaning := g.info.Uses[name]
		foundByScope := g.lookup(name.Name, name.Pos()) == meaning // as the y of x.y is not
		if foundByScope && g.lookup(name.Name, pos) != meaning {
			return ""
		}
	}
	var text strings.Builder
	if format.Node(&text, g.pass.Fset, typ) != nil {
		return ""
	}
	if isParam {
		return "*new(" + text.String() + ")"
	}
	return text.String() + "{}"
}
