//go:build !linux

package sim

import "errors"

func claimDirectory(string) (path string, remove func(), err error) {
	return "", nil, errors.ErrUnsupported // seeds get processes only on Linux
}
