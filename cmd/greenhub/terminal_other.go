//go:build !linux

package main

import "os"

func terminalWidth(*os.File) int { return 0 } // only Linux explores
