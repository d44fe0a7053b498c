//go:build simulator

package main

import _ "github.com/greenhub/greenhub/sim" // so that the greenhub command applies the simulation's patch
