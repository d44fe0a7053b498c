//go:build linux

package stores

import (
	"database/sql"
	"errors"
	"fmt"

	_ "modernc.org/sqlite"
)

// sqliteWith returns an opener for a mode of the journal. Only the level EXTRA promises that a
// commit outlasts a power cut in every mode.
func sqliteWith(journal string) opener {
	return func(dir string) (store, error) {
		db, err := sql.Open("sqlite", fmt.Sprintf("file:%s/db?_pragma=synchronous(EXTRA)&_pragma=journal_mode(%s)", dir, journal))
		if err != nil {
			return store{}, err
		}
		put := func(key, value []byte) error {
			_, err := db.Exec("REPLACE INTO entries VALUES (?, ?)", key, value)
			return err
		}
		get := func(key []byte) (value []byte, err error) {
			err = db.QueryRow("SELECT value FROM entries WHERE key = ?", key).Scan(&value)
			if errors.Is(err, sql.ErrNoRows) {
				return nil, nil
			}
			return value, err
		}
		_, err = db.Exec("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
		return store{put, get}, err
	}
}
