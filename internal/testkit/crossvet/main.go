// Crossvet type-checks packages and runs go vet's analysers on them, all from source.
// For another system that is far cheaper than go vet, which first compiles every
// dependency. Build it for this system, and name the other when running it:
//
//	GOOS=windows GOARCH=amd64 crossvet ./...
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
