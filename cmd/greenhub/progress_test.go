package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSummaryCountsEachTestOnce(t *testing.T) {
	const journal = `{"Package":"p","Test":"TestA","State":"searching","Seeds":40}
{"Package":"p","Test":"TestA","State":"passed","Seeds":100}
{"Package":"p","Test":"TestB","State":"not simulated","Seeds":1,"Reason":"it forks"}
{"Package":"p","Test":"TestC","State":"failed","Seeds":3,"Failures":1}
{"Package":"p","Test":"TestD","State":"searching","Seeds":9,"Failures":2}
`
	const want = `not simulated: p TestB: it forks
unfinished: p TestD, after 9 seeds, of which 2 failed
explored 3 tests with 104 seeds: 1 passed, 1 failed, 1 not simulated
`
	var got strings.Builder
	p := newProgress(&got, &got)
	for _, piece := range strings.SplitAfter(journal, ",") { // as when a line is half written
		p.read(strings.NewReader(piece))
		p.show()
	}
	p.printSummary()
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestProgressMakesWayForOutput(t *testing.T) {
	var screen strings.Builder
	p := newProgress(&screen, &screen)
	p.useTerminal(31)
	p.read(strings.NewReader(`{"Test":"TestA","State":"searching","Seeds":7}` + "\n"))
	p.show()
	fmt.Fprint(p.stdout, "half")
	p.show()
	fmt.Fprint(p.stdout, " a line\n")
	p.show()
	const line = eraseLine + "0 tests done, 0 failed; 7 seed"
	if want := line + eraseLine + "half a line\n" + line; screen.String() != want {
		t.Errorf("got %q, want %q", &screen, want)
	}
}

func TestTheNullDeviceIsNoTerminal(t *testing.T) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	if newProgress(null, null).terminal != nil {
		t.Error("it would get progress")
	}
}
