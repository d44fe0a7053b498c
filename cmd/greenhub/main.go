// Greenhub is the go command with a patched standard library, in which ordinary
// Go code cooperates with a hub.
//
//	go get -tool github.com/greenhub/greenhub/cmd/greenhub
//	go tool greenhub run .
//
// It edits a copy of a few files of your own Go installation, keeps the copy in
// your cache directory, and hands over to the go command with an -overlay flag.
//
// It runs any package's tests under many seeds, to find their concurrency bugs:
//
//	go tool greenhub explore ./...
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
		a program or a run of tests gets the simulator only if it imports package sim
	greenhub explore [flags] [arguments of go test]
		run each test under many seeds, and shrink and report the runs that fail
		-seeds N      how many seeds for each test (100)
		-from N       the first of them (1)
		-time D       search for this long in all, or until -seeds if that is given
		-shard I/N    take the I'th of N disjoint shares of the seeds
		-keep-going   go on past a test's failures, and group them
		-seed S       make one run, as a failure's replay command does
		-timeout D    the most virtual time for one run (10m)
		-steps N      the most waits for one run, and a tenth of its synchronisations (1000000)
	greenhub overlay [-sim] [-C dir] [-overlay file]
		print the path to give to go's -overlay flag, for editors and GOFLAGS;
		with -sim, that of the patch that has the simulator
	greenhub vet [-patched] [-fix [-diff]] [arguments of go vet]
		report native waits in greenlet code, and loops that ignore a cancellation;
		with -patched, for code that greenhub builds, the waits that no kill can end,
		and clients that a cluster's hubs must not share

To cross-compile, give any of them -target os/arch, before the packages, in place of
GOOS and GOARCH: "go tool" would build greenhub itself for the system that those name.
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
	if err := dispatch(args[0], args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "greenhub:", err)
		os.Exit(1)
	}
}

func dispatch(verb string, args []string) error {
	args, err := applyTarget(args)
	if err != nil {
		return err
	}
	switch verb {
	case "run", "build", "test", "install":
		return runGo(verb, args)
	case "explore":
		return runExplore(args)
	case "overlay":
		return printOverlay(args)
	case "vet":
		return runVet(args)
	case "help", "-h", "-help", "--help":
		fmt.Print(usage)
	default:
		fmt.Fprintf(os.Stderr, "greenhub: unknown command %q\n\n%s", verb, usage)
		os.Exit(2)
	}
	return nil
}
