module github.com/greenhub/greenhub/examples/worker

go 1.26.0

require (
	github.com/redis/go-redis/v9 v9.24.1
	github.com/greenhub/greenhub v0.0.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/petermattis/goid v0.0.0-20261109124353-7cfa343ad0ab // indirect
	go.uber.org/atomic v1.12.0 // indirect
	go.uber.org/goleak v1.3.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/tools v0.53.0 // indirect
)

replace github.com/greenhub/greenhub => ../../

tool github.com/greenhub/greenhub/cmd/greenhub
