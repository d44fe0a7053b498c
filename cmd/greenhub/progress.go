package main

import (
	"bytes"
	"encoding/json"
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
	// progressWidth keeps the line from wrapping, after which it could not be erased.
	progressWidth = 79
	eraseLine     = "\r\x1b[K"
)

// runWithProgress runs go test, follows the journal that its test binaries write, and prints a summary.
func runWithProgress(cmd *exec.Cmd, journal io.Reader) error {
	p := &progress{journal: journal, counts: map[suite.State]int{}}
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if isTerminal(os.Stderr) {
		p.terminal = os.Stderr
		cmd.Stdout = beneath{p, os.Stdout}
		cmd.Stderr = beneath{p, os.Stderr}
	}
	ended := make(chan error)
	go func() { ended <- cmd.Run() }()
	for refresh := time.Tick(refreshInterval); ; {
		select {
		case <-refresh:
			p.read()
			p.show()
		case err := <-ended:
			p.read()
			fmt.Fprint(beneath{p, os.Stderr}, p.summary())
			return err
		}
	}
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
}

// progress is what the journal has said so far.
type progress struct {
	journal io.Reader
	unread  bytes.Buffer // the beginning of a line

	current      suite.Entry // zero between searches
	counts       map[suite.State]int
	tests, seeds int // of the searches that have ended
	notSimulated []suite.Entry

	mu       sync.Mutex
	terminal io.Writer // nil if there is none
	shown    bool      // the terminal's last line is ours
	midLine  bool      // go test has begun a line
}

func (p *progress) read() {
	_, _ = p.unread.ReadFrom(p.journal) // The next read tries again.
	whole := p.unread.Next(bytes.LastIndexByte(p.unread.Bytes(), '\n') + 1)
	for line := range bytes.Lines(whole) {
		var e suite.Entry
		if json.Unmarshal(line, &e) == nil {
			p.add(e)
		}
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
	fmt.Fprintf(p.terminal, "%s%.*s", eraseLine, progressWidth, line)
	p.shown = true
}

// summary lists the tests that were not simulated, of which go test shows nothing without -v.
func (p *progress) summary() string {
	if p.tests == 0 {
		return ""
	}
	var text strings.Builder
	for _, e := range p.notSimulated {
		fmt.Fprintf(&text, "not simulated: %s %s: %s\n", e.Package, e.Test, e.Reason)
	}
	var outcomes []string
	for _, state := range []suite.State{suite.Passed, suite.Failed, suite.Skipped, suite.NotSimulated} {
		if n := p.counts[state]; n > 0 {
			outcomes = append(outcomes, fmt.Sprint(n, " ", state))
		}
	}
	fmt.Fprintf(&text, "explored %s with %s: %s\n", count(p.tests, "test"), count(p.seeds, "seed"), strings.Join(outcomes, ", "))
	return text.String()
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
