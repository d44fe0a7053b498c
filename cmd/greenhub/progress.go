package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/greenhub/greenhub/internal/sim/suite"
)

const (
	refreshInterval = 200 * time.Millisecond
	eraseLine       = "\r\x1b[K"
)

// progress is what the journal of the test binaries has said so far.
type progress struct {
	stdout, stderr io.Writer
	unread         bytes.Buffer // the beginning of a line

	current      suite.Entry // zero between searches
	counts       map[suite.State]int
	tests, seeds int // of the searches that have ended
	notSimulated []suite.Entry

	mu       sync.Mutex
	terminal io.Writer // nil if there is none
	width    int
	shown    bool // the terminal's last line is ours
	midLine  bool // go test has begun a line
}

func newProgress(stdout, stderr io.Writer) *progress {
	p := &progress{stdout: stdout, stderr: stderr, counts: map[suite.State]int{}}
	if f, ok := stderr.(*os.File); ok {
		p.useTerminal(terminalWidth(f))
	}
	return p
}

// useTerminal has progress shown on standard error, unless width is zero.
func (p *progress) useTerminal(width int) {
	if width > 0 {
		p.terminal = p.stderr
		p.width = width
		p.stdout = beneath{p, p.stdout}
		p.stderr = beneath{p, p.stderr}
	}
}

// follow runs go test, and reads the journal until that has ended.
func (p *progress) follow(cmd *exec.Cmd, journal io.Reader) error {
	cmd.Stdout = p.stdout
	cmd.Stderr = p.stderr
	ended := make(chan error)
	go func() { ended <- cmd.Run() }()
	for refresh := time.Tick(refreshInterval); ; {
		select {
		case <-refresh:
			p.read(journal)
			p.show()
		case err := <-ended:
			p.read(journal)
			return err
		}
	}
}

func (p *progress) read(journal io.Reader) {
	_, _ = p.unread.ReadFrom(journal) // The next read tries again.
	whole := p.unread.Next(bytes.LastIndexByte(p.unread.Bytes(), '\n') + 1)
	for e := range suite.Entries(whole) {
		p.add(e)
	}
}

func (p *progress) add(e suite.Entry) {
	p.current = e
	if e.State == suite.Searching {
		return
	}
	p.current = suite.Entry{}
	p.counts[e.State]++
	p.tests++
	p.seeds += e.Seeds
	if e.State == suite.NotSimulated {
		p.notSimulated = append(p.notSimulated, e)
	}
}

func (p *progress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal == nil || p.midLine || p.current.Test == "" {
		return
	}
	line := fmt.Sprintf("%s done, %d failed; %s, %d failed, of %s", count(p.tests, "test"), p.counts[suite.Failed],
		count(p.current.Seeds, "seed"), p.current.Failures, p.current.Test)
	fmt.Fprintf(p.terminal, "%s%.*s", eraseLine, p.width-1, line) // A line that wraps cannot be erased.
	p.shown = true
}

// printSummary also lists the tests that were not simulated, of which go test shows nothing without -v.
func (p *progress) printSummary() {
	for _, e := range p.notSimulated {
		fmt.Fprintf(p.stderr, "not simulated: %s %s: %s\n", e.Package, e.Test, e.Reason)
	}
	if e := p.current; e.Test != "" {
		fmt.Fprintf(p.stderr, "unfinished: %s %s, after %s, of which %d failed\n", e.Package, e.Test, count(e.Seeds, "seed"), e.Failures)
	}
	if p.tests == 0 {
		return
	}
	var outcomes []string
	for _, state := range []suite.State{suite.Passed, suite.Failed, suite.Skipped, suite.NotSimulated} {
		if n := p.counts[state]; n > 0 {
			outcomes = append(outcomes, fmt.Sprint(n, " ", state))
		}
	}
	fmt.Fprintf(p.stderr, "explored %s with %s: %s\n", count(p.tests, "test"), count(p.seeds, "seed"), strings.Join(outcomes, ", "))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// beneath is an output that shares the terminal with the line of progress, and erases that first.
type beneath struct {
	p   *progress
	out io.Writer
}

func (b beneath) Write(text []byte) (int, error) {
	b.p.mu.Lock()
	defer b.p.mu.Unlock()
	if b.p.shown {
		fmt.Fprint(b.p.terminal, eraseLine)
		b.p.shown = false
	}
	b.p.midLine = !bytes.HasSuffix(text, []byte("\n"))
	return b.out.Write(text)
}
