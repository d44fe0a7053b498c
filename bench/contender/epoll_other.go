//go:build !linux

package contender

var bareLoops []Contender
