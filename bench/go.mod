module github.com/greenhub/greenhub/bench

go 1.26.0

require (
	github.com/greenhub/greenhub v0.0.0
	golang.org/x/sys v0.50.0
)

require github.com/petermattis/goid v0.0.0-20261109124353-7cfa343ad0ab // indirect

replace github.com/greenhub/greenhub => ../
