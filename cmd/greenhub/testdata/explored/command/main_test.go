package main

import "testing"

func TestPasses(*testing.T) { main() }
