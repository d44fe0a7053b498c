package overlay

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
	"testing"
)

// hashDeclarations returns a hash of each declaration in a file, by the name that an edit would use.
func hashDeclarations(name string, source []byte) (map[string]string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil && !onlyNewerSyntax(err) {
		return nil, err
	}
	offset := files.File(file.Pos()).Offset
	hashes := map[string]string{}
	add := func(name string, doc *ast.CommentGroup, node ast.Node) {
		words := slices.Concat(directives(doc), tokens(source[offset(node.Pos()):offset(node.End())]))
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
		hashes[name] = fmt.Sprintf("%x", sum[:8])
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			add(qualifiedName(decl), decl.Doc, decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					add(spec.Name.Name, nil, spec)
				case *ast.ValueSpec:
					add(spec.Names[0].Name, nil, decl) // a constant's value can depend on its whole group
				}
			}
		}
	}
	return hashes, nil
}

// directives returns the comments, such as go:nosplit, that change how a function is compiled.
func directives(doc *ast.CommentGroup) (found []string) {
	if doc == nil {
		return nil
	}
	for _, comment := range doc.List {
		if strings.HasPrefix(comment.Text, "//go:") {
			found = append(found, comment.Text)
		}
	}
	return found
}

// tokens returns source without comments, spaces, or the separators that only a line break calls for.
func tokens(source []byte) (words []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	previous := token.ILLEGAL
	for {
		_, kind, literal := s.Scan()
		if kind == token.EOF {
			return words
		}
		closes := kind == token.RPAREN || kind == token.RBRACE || kind == token.RBRACK
		followsSeparator := previous == token.COMMA || previous == token.SEMICOLON
		if closes && followsSeparator {
			words = words[:len(words)-1]
		}
		if !kind.IsLiteral() {
			literal = kind.String()
		}
		words = append(words, literal)
		previous = kind
	}
}

func TestOnlyCodeChangesAHash(t *testing.T) {
	for _, c := range []struct {
		decl, before, after string
		same                bool
	}{
		{"f", "func f() { g(1, 2); h() }", "// Doc.\nfunc f() {\n\tg(\n1, /* one */\n2,\n) // why\n\n\th()\n}", true},
		{"T", "type T struct{ a int }", "type (\nT struct {\n\ta int // doc\n}\n)", true},
		{"f", "func f() {}; func g() {}", "func g() { h() }; func f() {}", true},
		{"f", "func f() { g(1) }", "func f() { g(2) }", false},
		{"f", "func f() { a = b + c }", "func f() { a = b - c }", false},
		{"f", `func f() { g("a // b") }`, `func f() { g("a // c") }`, false},
		{"f", "func f() { return g() }", "func f() { return\ng() }", false},
		{"f", "func f() {}", "//go:nosplit\nfunc f() {}", false},
		{"T.f", "func (t T) f() {}", "func (t *T) f() {}", false},
		{"T", "type T struct{ a, b int }", "type T struct{ b, a int }", false},
		{"c", "const (a = iota; c)", "const (a = iota; b; c)", false},
	} {
		before := must(hashDeclarations("p.go", []byte("package p\n"+c.before)))[c.decl]
		after := must(hashDeclarations("p.go", []byte("package p\n"+c.after)))[c.decl]
		if same := before == after; same != c.same || after == "" {
			t.Errorf("%q hashes to %q, and %q to %q", c.before, before, c.after, after)
		}
	}
}
