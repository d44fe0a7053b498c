//go:build !unix

package poller

import "errors"

var available []Backend

func open(Backend) (driver, error) { return nil, errors.ErrUnsupported }
