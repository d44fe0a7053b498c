//go:build greenhub_dependencies

package main

// Explore adds this import to a module's tests. No build sets the tag, but go get -tool, go mod tidy
// and go mod vendor look past it, and so give that module all that the package needs.
import _ "github.com/greenhub/greenhub/sim"
