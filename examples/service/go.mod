module github.com/greenhub/greenhub/examples/service

go 1.26.0

require (
	github.com/gorilla/websocket v1.5.3
	github.com/greenhub/greenhub v0.0.0
)

require (
	github.com/petermattis/goid v0.0.0-20261109124353-7cfa343ad0ab // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/greenhub/greenhub => ../../
