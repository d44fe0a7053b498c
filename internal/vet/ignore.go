package vet

import (
	"go/ast"
	"go/token"
	"strings"
)

const directive = "//greenhub:ignore"

type line struct {
	file   *token.File
	number int
}

func (g *graph) line(pos token.Pos) line {
	file := g.pass.Fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

// findIgnored notes the line that each directive silences: its own if there is
// code on it, and otherwise the first after its comment.
func (g *graph) findIgnored() {
	g.ignored = map[line]bool{}
	for _, file := range g.pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.Fields(comment.Text)[0] != directive {
					continue
				}
				silenced := g.line(comment.Pos())
				if !g.hasCode(file, silenced) {
					silenced.number = g.line(group.End()).number + 1
				}
				g.ignored[silenced] = true
			}
		}
	}
}

func (g *graph) hasCode(file *ast.File, l line) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case ast.Expr, ast.Stmt:
			if g.line(n.Pos()) == l || g.line(n.End()-1) == l {
				return true
			}
		}
	}
	return false
}

func (g *graph) isIgnored(n ast.Node) bool { return g.ignored[g.line(n.Pos())] }
