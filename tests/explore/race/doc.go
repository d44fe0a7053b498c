// Package race tests that greenhub explore and sim.WithPreemption judge a data race by the
// program's own synchronisation. Its tests need -race and a patched build.
package race
