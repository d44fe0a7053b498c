package osshim

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"

	"github.com/greenhub/greenhub/internal/sched/core"
)

type direction bool

const (
	toChild   direction = true
	fromChild direction = false
)

// plumbing is the pipes of one command, and the copying through them.
type plumbing struct {
	childEnds []*os.File
	ourEnds   []*File
	copiers   []*copier
}

// pipe makes a pipe whose far end stays blocking, as programs expect.
func (p *plumbing) pipe(dir direction) (ours *File, theirs *os.File, err error) {
	near, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if dir == toChild {
		near, theirs = theirs, near
	}
	ours, err = adoptPipe(near)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	p.ourEnds = append(p.ourEnds, ours)
	p.childEnds = append(p.childEnds, theirs)
	return ours, theirs, nil
}

// connect returns a file or nil for each stream, so that package exec starts no
// goroutine that would touch the caller's readers and writers.
func (p *plumbing) connect(stdin io.Reader, stdout, stderr io.Writer) (in io.Reader, out, errOut io.Writer, err error) {
	in, err = p.input(stdin)
	if err != nil {
		return nil, nil, nil, err
	}
	out, err = p.output(stdout)
	if err != nil {
		return nil, nil, nil, err
	}
	sameWriter := stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr
	if sameWriter {
		return in, out, out, nil // one pipe keeps the child's order
	}
	errOut, err = p.output(stderr)
	return in, out, errOut, err
}

func (p *plumbing) input(source io.Reader) (io.Reader, error) {
	if source == nil {
		return nil, nil
	}
	if file := inheritable(source); file != nil {
		return file, nil
	}
	source, release, err := retain(p, source)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := p.pipe(toChild)
	if err != nil {
		return nil, err
	}
	p.copiers = append(p.copiers, &copier{
		dir:  toChild,
		copy: func() error { return feed(ours, source) },
		release: func() {
			_ = ours.Close()
			release()
		},
	})
	return theirs, nil
}

func (p *plumbing) output(sink io.Writer) (io.Writer, error) {
	if sink == nil {
		return nil, nil
	}
	if file := inheritable(sink); file != nil {
		return file, nil
	}
	sink, release, err := retain(p, sink)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := p.pipe(fromChild)
	if err != nil {
		return nil, err
	}
	p.copiers = append(p.copiers, &copier{
		dir:  fromChild,
		copy: func() error { return copyPlainly(sink, ours) },
		release: func() {
			_ = ours.Close() // or a failed sink would leave the child stuck on a full pipe
			release()
		},
	})
	return theirs, nil
}

// retain swaps a polled pipe for a duplicate, which the copier releases. As with
// a file that the child inherits, the original may then be closed, by its owner
// or by another command's Wait. The child cannot have the descriptor itself,
// because it is non-blocking. Any other stream is returned as it is.
func retain[S any](p *plumbing, stream S) (retained S, release func(), err error) {
	f, ok := any(stream).(*File)
	if !ok {
		return stream, func() {}, nil
	}
	if err := f.checkMade("dup"); err != nil {
		return stream, nil, err
	}
	twin, err := duplicatePipe(f)
	if err != nil {
		return stream, nil, err
	}
	p.ourEnds = append(p.ourEnds, twin) // in case the copier never runs
	retained, _ = any(twin).(S)
	return retained, func() { _ = twin.Close() }, nil
}

// inheritable returns the file behind stream, if a child can use it as it is.
func inheritable(stream any) *os.File {
	if f, ok := stream.(*File); ok && f != nil && f.disk != nil {
		return f.disk.file
	}
	file, _ := stream.(*os.File)
	return file
}

// feed copies source to a child, which need not read all of it.
func feed(child *File, source io.Reader) error {
	t := core.Current()
	buf := make([]byte, bulkWrite)
	for {
		if err := t.BeginIO(); err != nil { // neither side may ever have to wait
			return err
		}
		n, readErr := source.Read(buf)
		_, writeErr := child.Write(buf[:n])
		switch {
		case readErr != nil && readErr != io.EOF: //nolint:errorlint // a wrapped one means that the source broke off
			return readErr
		case writeErr != nil:
			return t.Cancelled() // if nil, the child has closed its end
		case readErr != nil:
			return nil
		}
	}
}

// copyPlainly avoids ReadFrom and WriteTo, which would park in the middle of
// changing a buffer that other greenlets may use.
func copyPlainly(dst io.Writer, src io.Reader) error {
	_, err := io.Copy(struct{ io.Writer }{dst}, struct{ io.Reader }{src})
	return err
}

func (p *plumbing) startCopying() {
	for _, c := range p.copiers {
		c.start()
	}
}

// awaitOutput fails only if the caller is cancelled.
func (p *plumbing) awaitOutput() error {
	for _, c := range p.copiers {
		if c.dir == fromChild {
			if err := c.wait(); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish ends all copying, closes the pipes and returns the first copy's failure.
func (p *plumbing) finish() (err error) {
	for _, c := range p.copiers {
		err = cmp.Or(err, c.stop())
	}
	p.closeOurEnds()
	return err
}

func (p *plumbing) closeChildEnds() {
	for _, end := range p.childEnds {
		_ = end.Close() // nothing was written through it
	}
}

func (p *plumbing) closeOurEnds() {
	for _, end := range p.ourEnds {
		_ = end.Close() // fails only if it is closed already
	}
}
