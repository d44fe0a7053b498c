// Package store keeps one value in a file. Run its crash test with "go tool greenhub test".
package store

import (
	"errors"
	"os"
	"path/filepath"
)

// Save replaces a file's content. A crash leaves the old or the new, and once Save has returned, the new.
func Save(path string, data []byte) error {
	next := path + ".next"
	if err := errors.Join(os.WriteFile(next, data, 0o600), sync(next)); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return err
	}
	return sync(filepath.Dir(path)) // without this, the test fails
}

func sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
