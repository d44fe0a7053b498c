//go:build !race || !linux

package runtime

// No hub is strict in this build. greenhub_simrace.go documents these.

type greenMuting struct{}

func greenMute() greenMuting { return greenMuting{} }
func (greenMuting) end()     {}

func (*greenHub) becomeStrict() {}
func (greenAPI) Races() int     { return 0 }

func (*greenTimer) noteSetter() {}
func (t *greenTimer) fire()     { t.owner.f(t.owner.arg, 0, 0) }
