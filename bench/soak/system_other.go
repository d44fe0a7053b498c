//go:build !linux

package main

import "errors"

var errNotLinux = errors.New("the soak needs Linux")

func checkSystem(int) error                  { return errNotLinux }
func denyDescriptors() (func() error, error) { return nil, errNotLinux }
func countDescriptors() (int, error)         { return 0, errNotLinux }
func kernelQueues(socket) string             { return "" }
