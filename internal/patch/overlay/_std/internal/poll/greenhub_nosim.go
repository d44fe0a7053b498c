package poll

// In the base patch no socket is simulated. greenhub_sim.go documents these declarations.

type greenSourceSimulation struct{}

func (*greenSource) simulated() bool    { return false }
func (*greenSource) checkCaller() error { return nil }

func (fd *FD) greenSetDeadline(desc uintptr, d int64, mode int) {
	fd.pd.green.setDeadline(desc, d, mode)
}

func (*FD) greenLocked(bool) {}
