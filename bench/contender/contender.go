// Package contender is the parent of the programs that are compared, each
// written as its own users would write it.
package contender

// Baseline names the contender that the others are measured against.
const Baseline = "goroutines"
