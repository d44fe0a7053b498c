// Greenhub is the go command with a patched standard library, in which ordinary
// Go code cooperates with a hub.
//
//	go get -tool github.com/greenhub/greenhub/cmd/greenhub
//	go tool greenhub run .
//
// It edits a copy of a few files of your own Go installation, keeps the copy in
// your cache directory, and hands over to the go command with an -overlay flag.
//
// It also finds the code that would stall a hub in an unpatched build:
//
//	go tool greenhub vet ./...
package main

import (
	"fmt"
	"os"
)

const usage = `Greenhub builds Go programs whose channels, locks, sleeps and I/O switch greenlets.

	greenhub run|build|test|install [arguments of that go command]
	greenhub overlay [-C dir] [-overlay file]
		print the path to give to go's -overlay flag, for editors and GOFLAGS
	greenhub vet [-patched] [-fix [-diff]] [arguments of go vet]
		report native waits in greenlet code, and loops that ignore a cancellation;
		with -patched, for code that greenhub builds, only the loops
`

func main() {
	args := verbFirst(os.Args[1:])
	if calledByGoVet(args) {
		serveGoVet()
	}
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	var err error
	switch verb, args := args[0], args[1:]; verb {
	case "run", "build", "test", "install":
		err = runGo(verb, args)
	case "overlay":
		err = printOverlay(args)
	case "vet":
		err = runVet(args)
	case "help", "-h", "-help", "--help":
		fmt.Print(usage)
	default:
		fmt.Fprintf(os.Stderr, "greenhub: unknown command %q\n\n%s", verb, usage)
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "greenhub:", err)
		os.Exit(1)
	}
}
