//go:build ported

package main

import _ "github.com/greenhub/greenhub/monkey/all"
